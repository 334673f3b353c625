"""Makes a model: screens the history, tries the method on held-out assays, and fits it on them all."""

import math
from functools import partial

from app.forecasting.calibration.held_out import held_out_scores, try_held_out
from app.forecasting.forecaster import Steps
from app.forecasting.history import History, Integers
from app.forecasting.methods import METHOD_TABLE, METHODS
from app.forecasting.model import Model
from app.forecasting.screening.profiles import learn_habits, learn_ranges
from app.forecasting.screening.screen import screen
from app.forecasting.screening.shifts import largest_log_upset
from app.forecasting.series import usual_gap

LONGEST_HORIZON = 168  # a week of hours
FEWEST_ASSAYS = 12  # four to fit on and eight to hold out; the priors do the rest
ORDERING_VALUES = 100  # a variable's newest, by which the variables are put in order
FEWEST_STEPS = 3  # are learned whatever the horizon, since the lab may be that late

# The window that training reads. It keeps the cost flat however long the history is.
SHORTEST_WINDOW = 8760  # slots: a year of hours
WINDOW_ASSAYS = 2000  # for a slower lab it grows to hold so many,
MOST_CELLS = 10_000_000  # as far as slots times variables stay within this


def training_slots(assay_slots: Integers, variables: int) -> int:
    """How many slots, up to the newest assay, a training reads. The slots of the newest 100 assays are enough."""
    return max(SHORTEST_WINDOW, min(WINDOW_ASSAYS * usual_gap(assay_slots), MOST_CELLS // variables))


def assays_needed(history: History, target: str, horizon: int, method: str) -> int:
    """How many more assays of the target a first model needs; 0 when it can be trained."""
    _check_settings(horizon, method)
    rows = history.measured(target)
    in_window = rows > rows.max(initial=0) - training_slots(rows, len(history.names))
    return max(0, FEWEST_ASSAYS - int(in_window.sum()))


def train(history: History, target: str, horizon: int, method: str, bins: int = 5) -> Model:
    """Train on the `training_slots` that end at the target's newest assay."""
    if needed := assays_needed(history, target, horizon, method):
        raise ValueError(f"{target!r} has {FEWEST_ASSAYS - needed} assays, and a first model needs {FEWEST_ASSAYS}.")
    if not history.variables[history.index(target)].is_target:  # the soft sensor would read it as its own tag
        raise ValueError(f"{target!r} is an input. Only a variable with `is_target` can be forecast.")
    window = _training_window(history, target)
    habits = learn_habits(window)
    screened = screen(window, habits, level_of=window.last_slot)
    clean = screened.history.until(screened.history.origin(target))
    clean = clean.select([name for name in clean.names if len(clean.measured(name))])
    gap = usual_gap(clean.measured(target))
    steps = Steps(gap, count=max(math.ceil(horizon / gap), FEWEST_STEPS))

    fit = partial(METHOD_TABLE[method].fit, steps=steps, bins=bins)
    blend, record = try_held_out(clean, steps, fit)
    forecaster = fit(clean)
    scores = held_out_scores(record, steps, forecaster.error_growth)
    model = Model(
        forecaster=forecaster,
        horizon=horizon,
        rows=len(window.measured(target)),
        trained_until=int(window.last_slot),
        never_negative=screened.never_negative,
        upset_seen=largest_log_upset(clean.values[clean.measured(target), 0]),
        habits=habits.of([window.index(name) for name in forecaster.names]),
        ranges=learn_ranges(clean.select(forecaster.names)),
        blend=blend,
        guarded=METHOD_TABLE[method].guarded,
        held_out=record,
        scores=tuple(each for each in scores if each.horizon <= max(horizon, gap)),
    )
    # As it will be once stored: an array's layout can change a sum's last digit, and a backtest must equal the service.
    return Model.from_bytes(model.to_bytes())


def _check_settings(horizon: int, method: str) -> None:
    if method not in METHODS:
        raise ValueError(f"There is no method {method!r}. Choose one of {', '.join(METHODS)}.")
    if not 1 <= horizon <= LONGEST_HORIZON:
        raise ValueError(f"The horizon must be from 1 to {LONGEST_HORIZON} slots, not {horizon}.")


def _training_window(history: History, target: str) -> History:
    """The slots to train on, from the first that holds anything, with the target first and no empty variable."""
    origin, slots = history.origin(target), training_slots(history.measured(target), len(history.names))
    window = history.until(origin).since(origin - slots + 1)
    others = [name for name in window.names if name != target and len(window.measured(name))]
    # In an order of their values' own, so that not even a tie goes by the columns' order or names.
    others.sort(key=lambda name: window.column(name)[window.measured(name)][-ORDERING_VALUES:].tolist())
    return window.select([target, *others]).since_first_value()
