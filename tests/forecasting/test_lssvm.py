import numpy as np
import pytest
from scipy.optimize import linprog
from sklearn.kernel_ridge import KernelRidge
from sklearn.metrics.pairwise import rbf_kernel as reference_kernel
from sklearn.preprocessing import KernelCenterer
from sklearn.utils.estimator_checks import check_estimator

from app.forecasting import forecast, train
from app.forecasting.estimators import LSSVMRegressor
from app.forecasting.lssvm import FeatureGroup, leave_one_out, rbf_kernel, solve_dual, solve_primal
from tests.forecasting.plants import driven_plant, history_of


@pytest.fixture
def table():
    random = np.random.default_rng(0)
    x = random.standard_normal((40, 3))
    return x, 5 + np.sin(x[:, 0]) + 0.1 * random.standard_normal(40)


def test_the_lssvm_equals_kernel_ridge_on_a_centred_kernel(table):
    x, y = table
    new = np.random.default_rng(1).standard_normal((10, 3))
    centerer = KernelCenterer().fit(reference_kernel(x, gamma=1 / 4))
    ridge = KernelRidge(kernel="precomputed", alpha=1 / 200)
    ridge.fit(centerer.transform(reference_kernel(x, gamma=1 / 4)), y - y.mean())
    expected = ridge.predict(centerer.transform(reference_kernel(new, x, gamma=1 / 4))) + y.mean()

    assert LSSVMRegressor(width=2, gamma=200).fit(x, y).predict(new) == pytest.approx(expected, abs=1e-10)


def test_leave_one_out_errors_equal_those_of_refitting(table):
    x, y = table
    gammas = np.array([0.5, 1000])
    fits = [[LSSVMRegressor(2, gamma).fit(np.delete(x, i, 0), np.delete(y, i)) for i in range(40)] for gamma in gammas]
    slow = [[y[i] - fit.predict(x[[i]])[0] for i, fit in enumerate(row)] for row in fits]
    assert leave_one_out(rbf_kernel(x, x, 2), y, gammas) == pytest.approx(np.array(slow), abs=1e-9)


def test_the_weighted_fit_is_close_to_the_least_absolute_error_despite_wild_values():
    random = np.random.default_rng(0)
    x = random.standard_normal((300, 2))
    y = x @ [2, -1] + 0.3 * random.standard_normal(300)
    y[x[:, 0] > 1.8] += 25
    exact = linprog(
        np.r_[0, 0, np.ones(600)],
        A_eq=np.hstack([x, np.eye(300), -np.eye(300)]),
        b_eq=y,
        bounds=[(None, None)] * 2 + [(0, None)] * 600,
    ).x[:2]

    ours = solve_primal([FeatureGroup(x, 1.0)], y[:, None], np.ones(300), np.ones(1))[:, 0]

    assert ours == pytest.approx(exact, abs=0.15)
    assert np.linalg.lstsq(x, y)[0] != pytest.approx(exact, abs=0.8)


def test_the_evidence_frees_a_useful_group_and_shrinks_a_useless_one():
    random = np.random.default_rng(0)
    useful, useless = random.standard_normal((2, 120, 20))
    y = useful[:, 0] + 0.3 * random.standard_normal(120)
    ours = solve_primal(
        [FeatureGroup(useful[:, :1], 300.0), FeatureGroup(useless, 300.0)], y[:, None], np.ones(120), np.ones(1)
    )
    assert ours[0, 0] == pytest.approx(1, abs=0.1)
    assert np.linalg.norm(ours[1:]) < 0.5 * np.linalg.norm(np.linalg.lstsq(np.c_[useful[:, 0], useless], y)[0][1:])


def test_an_output_with_no_rows_gets_no_coefficients(table):
    x, y = table
    outputs = np.column_stack([y, np.full(40, np.nan)])
    assert not solve_primal([FeatureGroup(x, 1.0)], outputs, np.ones(40), np.ones(2))[:, 1].any()


def test_the_paper_method_is_the_printed_lssvm_on_the_last_120_samples():
    y, feed = driven_plant(0, 300)
    history = history_of(y, feed=feed)
    model = train(history, "y", 1, "paper-full")
    kept = model.summary().inputs
    x = np.column_stack([np.roll(history.column(one.variable), one.lag) for one in kept])[-121:]
    x = (x - x.mean(axis=0)) / x.std(axis=0)
    alpha, bias = solve_dual(reference_kernel(x[:-1], gamma=1 / 10**2), y[-120:], 200)

    expected = reference_kernel(x[-1:], x[:-1], gamma=1 / 10**2) @ alpha + bias
    assert forecast(model, history).values == pytest.approx(expected, abs=1e-9)


def test_the_regressor_is_a_scikit_learn_estimator():
    check_estimator(LSSVMRegressor(), on_skip=None)
