"""Which tags the soft sensor reads, at which lags, and how much it expects of each."""

from dataclasses import dataclass

import numpy as np

from app.forecasting.auto.levels.tags import TagAttributes, TagScales, TagSeries, learn_tag_scales, widening_windows
from app.forecasting.auto.levels.tuning import WeightPrior
from app.forecasting.auto.unexplained import Reducer, Unexplained, charges
from app.forecasting.forecaster import Steps
from app.forecasting.history import Floats, History, Integers

# A tag is read back for 32 slots, or for eight gaps between assays if that is longer.
SHORTEST_MEMORY, MEMORY_GAPS = 32, 8
FINE, COARSE = 16, 2  # resolutions: the reduction is offered each of the first 32 lags, and any tag gets ten windows
REDUCED_ASSAYS = 1000
MOST_TAGS = 24  # an assay may follow many tags that are each too weak to be kept; a forecast pays for reading each

# The priors of the attributes' weights, in spreads of the target for one standard deviation of a tag.
ALL_TAGS_WEIGHT = 0.17  # at lag 0, shared among them
KEPT_WEIGHT = 0.07
WINDOW_DECAY = 0.8  # the power by which a weight falls with its window's number
TAG_SPREAD, WINDOW_SPREAD, KEPT_SPREAD = 0.6, 0.7, 0.8  # standard deviations of the factors' logarithms


@dataclass(frozen=True)
class Selection:
    tags: tuple[str, ...]
    scales: TagScales
    attributes: TagAttributes  # every tag's coarse windows, and then those that the reduction kept
    kept: TagAttributes
    prior: WeightPrior
    candidates: int


def memory_for(gap: int) -> int:
    return max(SHORTEST_MEMORY, MEMORY_GAPS * gap)


def select(history: History, rows: Integers, gap: int, unexplained: Unexplained, reduce: Reducer) -> Selection:
    """`rows` are those of the assays that will be fitted."""
    memory = memory_for(gap)
    fitted = history.between(history.first_slot + max(0, rows[0] - memory), history.last_slot)
    moves = np.fmax.reduce(fitted.values) > np.fmin.reduce(fitted.values)
    names = [each.name for each, moved in zip(history.variables, moves, strict=True) if moved and not each.is_target]
    scales = learn_tag_scales(fitted.select(names).values, memory)
    series = TagSeries(history.select(names).values, scales)

    # The decision is what was not foreseen of each assay, and the conditions are the tags up to that assay's own slot.
    unexplained = unexplained.newest(REDUCED_ASSAYS)
    followed = np.flatnonzero(~np.isnan(unexplained.residuals[:, 0]))
    followers = Steps(gap, count=1).followers(unexplained.origins)[:, 0]  # not the next assay, if that came too soon
    slots = unexplained.origins[followers[followed]]
    windows = widening_windows(memory, FINE)
    offered = TagAttributes.every(range(len(names)), windows)

    def conditions(numbers: Integers) -> Floats:
        return series.table(slots, offered.take(numbers))

    prices = charges(len(history.names), np.tile(np.arange(len(windows)), len(names)))
    reduct = reduce(conditions, unexplained.residuals[followed, :1], prices, unexplained.known[followed])

    by_promise = np.argsort(-reduct.promise.reshape(len(names), len(windows)).max(axis=1), kind="stable")
    chosen = list(dict.fromkeys([*offered.tags[reduct.kept], *by_promise]))[:MOST_TAGS]
    kept = offered.take([number for number in reduct.kept if offered.tags[number] in chosen])
    kept = TagAttributes(np.array([chosen.index(tag) for tag in kept.tags], dtype=np.int64), kept.lags, kept.widths)
    coarse = widening_windows(memory, COARSE)
    return Selection(
        tags=tuple(names[tag] for tag in chosen),
        scales=scales.of(chosen),
        attributes=TagAttributes.every(range(len(chosen)), coarse) + kept,
        kept=kept,
        prior=_prior(len(chosen), len(coarse), len(kept.tags)),
        candidates=len(offered.tags),
    )


def _prior(tags: int, windows: int, kept: int) -> WeightPrior:
    """A coarse window's weight is its tag's factor times its window's. A kept attribute has a factor of its own."""
    by_window = ALL_TAGS_WEIGHT / np.sqrt(max(tags, 1)) * np.arange(1.0, windows + 1) ** -WINDOW_DECAY
    of_tag, of_window = np.repeat(np.eye(tags), windows, axis=0), np.tile(np.eye(windows), (tags, 1))
    factors = np.block(
        [
            [TAG_SPREAD * of_tag, WINDOW_SPREAD * of_window, np.zeros((tags * windows, kept))],
            [np.zeros((kept, tags + windows)), KEPT_SPREAD * np.eye(kept)],
        ]
    )
    return WeightPrior(np.append(np.tile(by_window, tags), np.full(kept, KEPT_WEIGHT)), factors)
