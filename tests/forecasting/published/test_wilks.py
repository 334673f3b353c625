import numpy as np
import pytest
from scipy.stats import f

from app.forecasting.published.wilks import wilks_stepwise


def slow_stepwise(attributes, classes):
    """The textbook procedure, from determinants. Also counts the removals."""
    rows, groups = len(classes), len(set(classes))

    def scatter(block):
        return (block - block.mean(axis=0)).T @ (block - block.mean(axis=0))

    def wilks(columns):
        within = sum(scatter(attributes[classes == group][:, columns]) for group in set(classes))
        return np.linalg.det(within) / np.linalg.det(scatter(attributes[:, columns]))

    def p_value(column, kept):
        others = [other for other in kept if other != column]
        partial, freedom = wilks([*others, column]) / wilks(others), rows - groups - len(others)
        return f.sf(freedom / (groups - 1) * (1 - partial) / partial, groups - 1, freedom)

    kept, removals = [], 0
    while rest := {c: p_value(c, kept) for c in range(attributes.shape[1]) if c not in kept}:
        if min(rest.values()) >= 0.05:
            break
        kept.append(min(rest, key=rest.get))
        while p_value(weakest := max(kept, key=lambda c: p_value(c, kept)), kept) >= 0.05:
            kept.remove(weakest)
            removals += 1
    return kept, removals


def table(seed):
    """Columns 0 and 1 set the class. Column 2 is their noisy sum: the best alone, and useless beside them."""
    rng = np.random.default_rng(seed)
    attributes = rng.normal(size=(150, 10))
    signal = attributes[:, 0] + attributes[:, 1]
    attributes[:, 2] = signal + 0.7 * attributes[:, 2]
    return attributes, np.digitize(signal + 0.3 * rng.normal(size=150), [-1, 0, 1])


def test_selection_equals_the_procedure_from_determinants_removals_included():
    expected = [slow_stepwise(*table(seed)) for seed in range(12)]
    assert [wilks_stepwise(*table(seed)) for seed in range(12)] == [kept for kept, _ in expected]
    assert any(removals for _, removals in expected)


def test_copies_and_constants_are_never_added():
    attributes, classes = table(0)
    padded = np.column_stack([attributes, attributes, np.full(150, 0.1)])
    assert [column % 10 for column in wilks_stepwise(padded, classes)] == wilks_stepwise(attributes, classes)


def test_an_attribute_that_separates_the_classes_fully_is_kept_alone():
    attributes, classes = table(0)
    attributes[:, 7] = classes
    assert wilks_stepwise(attributes, classes) == [7]


@pytest.mark.parametrize("classes", [np.zeros(150, dtype=int), np.arange(150)], ids=["one class", "a class a row"])
def test_nothing_is_kept_where_no_test_is_possible(classes):
    assert wilks_stepwise(table(0)[0], classes) == []
