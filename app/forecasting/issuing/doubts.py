"""Whatever a forecast set aside or has never seen, for as long as that bears on it."""

from dataclasses import dataclass
from itertools import compress

import numpy as np

from app.forecasting.history import Flags, Floats, Integers
from app.forecasting.model import Model
from app.forecasting.scores import clearly_worse
from app.forecasting.screening.screen import Screened
from app.forecasting.series import DEAD_AFTER_GAPS, LEVEL_VALUES, TINY, ages

FAMILIAR_MARGIN = 0.4  # of a variable's range in training; plants often stray a little beyond it
RANGE_SEEN_AT = 40  # assays, at which the margin is still twice that, as a young stream has seen little of its range
NORMAL_RANGE = 4.65  # standard deviations between the ends of a normal variable's range
FAR = 1.5  # standard deviations beyond the margin, at which a value is named however small its effect has been
FURTHEST = 100  # standard deviations; an interval widens no more for a value beyond them

NOTICEABLE = 0.35  # of the error; losing a variable with a smaller effect raises that by under 6%
SHORTEST_SILENCE_PART = 4  # a variable is never dead within a quarter of the target's gap, however fast it is
RECENT_ASSAYS = 3  # a surprise or a repeat counts while it is among so many

# An error is a surprise if it is larger than both of these.
SURPRISE_QUANTILE, SURPRISE_MARGIN = 0.99, 1.5
SURPRISE_MEDIANS = 7


@dataclass(frozen=True)
class Doubts:
    """All are false or empty for a forecast that can be trusted."""

    suspect_assay: bool  # the newest assay was set aside
    stuck_for: int  # the newest assay has stood for so many in a row, and not by chance
    repeats: bool  # some of the newest assays only repeat the one before
    surprised: bool  # one of them was much further from its forecast than nearly all earlier ones
    shifted: bool  # the target has just stepped to another level or unit
    loses_to_last_value: bool
    dead: tuple[str, ...]  # variables that have stopped arriving
    frozen: tuple[str, ...]
    suspect: tuple[str, ...]  # variables of which a value was set aside
    unfamiliar: tuple[str, ...]  # variables outside all that training saw

    def __bool__(self) -> bool:
        return any(vars(self).values())


@dataclass(frozen=True)
class InputStates:
    """The state of each variable that a model reads."""

    leads: Integers  # its newest trusted slot, counted from the origin
    dead: Flags
    frozen: Flags
    suspect: Flags
    strangeness: Floats  # the standard deviations by which it has lately been outside its range and the margin

    @property
    def lost(self) -> Flags:
        return self.dead | self.frozen

    def added_deviation(self, model: Model) -> float:
        """The standard deviation that values far beyond their range add: what the excess would do, were it linear."""
        phased_in = np.interp(self.strangeness, [FAR, 3 * FAR], [0, 1])  # a little beyond does no harm as a rule
        return float(np.linalg.norm(model.forecaster.effects * self.strangeness * phased_in))


def inspect_inputs(model: Model, screened: Screened, origin_row: int, newest_assay_row: int) -> InputStates:
    values, ranges, is_tag = screened.history.values, model.ranges, model.habits.is_tag
    last_row, columns = len(values) - 1, np.arange(values.shape[1])
    trusted = last_row - ages(values)[-1]
    arrived = last_row - ages(np.where(screened.suspect | screened.repeated, 0, values))[-1]
    # A tag's silence is counted up to the newest value of any variable, and another target's up to this one's assay.
    silences = np.where(is_tag, arrived.max(), newest_assay_row) - arrived
    patience = np.maximum(DEAD_AFTER_GAPS * ranges.gaps, model.blend.steps.gap // SHORTEST_SILENCE_PART)
    dead = silences > patience
    frozen = is_tag & screened.repeated[np.maximum(arrived, 0), columns]

    # A value bears on the forecast until the longest lag has passed over it. One of the target's is its own matter.
    reaches = np.maximum(model.reaches, ranges.gaps) * (columns > 0)
    first = max(origin_row - int(reaches.max()), 0)
    bears = (np.arange(first, len(values))[:, None] >= origin_row - reaches) & ~dead
    set_aside = ((screened.suspect | screened.repeated)[first:] & bears & (columns > 0)).any(axis=0)

    width = ranges.highest - ranges.lowest
    recent = values[first:].copy()
    recent[-1, frozen] = values[trusted[frozen], frozen]  # it may truly stand where it seems to have frozen
    distances = np.abs(recent - (ranges.lowest + ranges.highest) / 2) / (width + TINY)
    beyond = distances - 0.5 - FAMILIAR_MARGIN * (1 + RANGE_SEEN_AT / ranges.count)
    strangeness = np.minimum(NORMAL_RANGE * np.where(bears & (beyond > 0), beyond, 0).max(axis=0), FURTHEST)
    return InputStates(trusted - origin_row, dead, frozen, set_aside & ~frozen, strangeness)


def find_doubts(
    model: Model, screened: Screened, inputs: InputStates, stuck_for: int, errors: Floats, last_value_errors: Floats
) -> Doubts:
    """The errors are those one step ahead, from each origin of the track record."""
    history, effects = screened.history, model.forecaster.effects
    assayed = history.measured(model.target)
    arrived = np.flatnonzero(~np.isnan(history.values[:, 0]) | screened.suspect[:, 0] | screened.repeated[:, 0])
    sizes = np.abs(errors[~np.isnan(errors)])
    usual_error = sizes.sum() / max(len(sizes), 1)
    matters = model.kept | (effects > NOTICEABLE * usual_error)

    def named(flags: Flags) -> tuple[str, ...]:
        return tuple(compress(model.reads, flags))

    return Doubts(
        suspect_assay=bool(screened.suspect[arrived[-1], 0]),
        stuck_for=stuck_for,
        repeats=not stuck_for and bool(screened.repeated[arrived[-RECENT_ASSAYS:], 0].any()),
        surprised=_is_surprised(sizes),
        shifted=any((assayed >= row).sum() < LEVEL_VALUES for row in screened.shift_rows),
        loses_to_last_value=clearly_worse(errors, last_value_errors),
        dead=named(inputs.dead & matters),
        frozen=named(inputs.frozen & matters),
        suspect=named(inputs.suspect & matters),
        unfamiliar=named((matters & (inputs.strangeness > FAR)) | (effects * inputs.strangeness > usual_error)),
    )


def _is_surprised(sizes: Floats) -> bool:
    earlier, recent = np.sort(sizes[:-RECENT_ASSAYS]), sizes[-RECENT_ASSAYS:]
    if len(earlier) <= RECENT_ASSAYS:
        return False
    large, median = earlier[int(SURPRISE_QUANTILE * len(earlier))], earlier[len(earlier) // 2]
    return bool(recent.max() > max(SURPRISE_MARGIN * large, SURPRISE_MEDIANS * median) + 1e-9 * earlier[-1])
