"""A trained model as plain data, and its stored form: named arrays and one JSON document."""

import json
import math
import zlib
from dataclasses import dataclass, fields, is_dataclass
from functools import cached_property
from itertools import compress
from typing import Any

import numpy as np
import safetensors.numpy
from numpy.typing import NDArray

from app.forecasting.auto.changes.attributes import Attribute, Scales, Transform
from app.forecasting.auto.changes.delay_embedding import DelayEmbedding
from app.forecasting.auto.changes.forecaster import ChangeForecaster
from app.forecasting.auto.changes.input_features import InputFeatures
from app.forecasting.auto.changes.own_past import OwnPast
from app.forecasting.auto.forecaster import AutoForecaster
from app.forecasting.auto.levels.kernel import Kernel, Settings
from app.forecasting.auto.levels.soft_sensor import Response, SoftSensor
from app.forecasting.auto.levels.tags import TagAttributes, TagScales
from app.forecasting.auto.target_scale import TargetScale
from app.forecasting.calibration.blend import Blend
from app.forecasting.calibration.track_record import TrackRecord
from app.forecasting.forecaster import ErrorGrowth, Forecaster, Influence, Steps
from app.forecasting.history import Flags, Floats, Integers
from app.forecasting.published.exact_lssvm import ExactLSSVM
from app.forecasting.scores import HeldOutScores
from app.forecasting.screening.profiles import Habits, Ranges
from app.forecasting.series import TINY

# Raise this in any release that changes a stored field or its meaning. Models of another format are trained again.
FORMAT = 2

SHORTEST_LOOKBACK, LOOKBACK_ASSAYS = 400, 100  # slots; or for a slower lab, the slots of so many assays
LINGERING_GAPS = 5  # between assays; a variable's newest values are always read, and a tank holds them for a while
YOUNG_ASSAYS, YOUNG_GROWTH = 36, 1 / 3  # a model of fewer is trained again each time they grow by this share

Arrays = dict[str, NDArray[Any]]


class UnreadableModel(ValueError):
    """Stored bytes are of another format, or damaged. The remedy is to train again."""


@dataclass(frozen=True)
class KeptLag:
    variable: str
    lag: int  # slots before the origin; in a summary of release 0.1.0, negative for a tag that was read after it


@dataclass(frozen=True)
class ModelSummary:
    """What was kept and how it scored. It outlives its model, stored as the JSON of `dataclasses.asdict`."""

    rows: int  # the assays trained on
    candidates: int  # the attributes on offer
    inputs: tuple[KeptLag, ...]
    scores: tuple[HeldOutScores, ...]
    influences: tuple[Influence, ...] = ()


@dataclass(frozen=True)
class Model:
    """A forecaster of one target, with all else that a forecast needs from training."""

    forecaster: Forecaster
    horizon: int
    rows: int  # the assays trained on
    trained_until: int  # the slot of the newest
    never_negative: bool
    upset_seen: float  # see `shifts.find_shifts`
    habits: Habits
    ranges: Ranges
    blend: Blend
    guarded: bool
    held_out: TrackRecord
    scores: tuple[HeldOutScores, ...]

    @property
    def reads(self) -> tuple[str, ...]:
        """The variables that a forecast needs, the target first."""
        return self.forecaster.names

    @property
    def target(self) -> str:
        return self.reads[0]

    @property
    def tags(self) -> tuple[str, ...]:
        """The variables that also count after the origin, while the lab is late."""
        return tuple(compress(self.reads, self.habits.is_tag)) if self.forecaster.error_growth else ()

    @cached_property
    def kept(self) -> Flags:
        """Which of `reads` were chosen for what they tell. The others are read only because they are at hand."""
        return np.isin(self.reads, [variable for variable, _ in self.forecaster.kept_lags])

    @cached_property
    def importance(self) -> Floats:
        """For each of `reads`, its share of the variance that they add to a forecast."""
        variances = self.forecaster.effects**2
        return np.asarray(variances / (variances.sum() + TINY))

    @cached_property
    def reaches(self) -> Integers:
        """For each of `reads`, the slots before the origin in which a value still bears on a forecast."""
        lags = np.zeros(len(self.reads), dtype=np.int64)
        for variable, lag in self.forecaster.kept_lags:
            lags[self.reads.index(variable)] = max(lags[self.reads.index(variable)], lag)
        return lags + LINGERING_GAPS * self.blend.steps.gap

    @property
    def lookback(self) -> int:
        """The slots up to the origin that a forecast reads, so that its cost is flat."""
        return max(SHORTEST_LOOKBACK, LOOKBACK_ASSAYS * self.blend.steps.gap)

    @property
    def outgrown_after(self) -> int | None:
        """The new assays after which a young model is trained again, whatever the schedule."""
        return math.ceil(YOUNG_GROWTH * self.rows) if self.rows < YOUNG_ASSAYS else None

    def is_outgrown(self, assay_slots: Integers) -> bool:
        return self.outgrown_after is not None and (assay_slots > self.trained_until).sum() >= self.outgrown_after

    def summary(self) -> ModelSummary:
        inputs = tuple(KeptLag(variable, lag) for variable, lag in self.forecaster.kept_lags)
        return ModelSummary(self.rows, self.forecaster.candidates, inputs, self.scores, self.forecaster.influences)

    def to_bytes(self) -> bytes:
        arrays: Arrays = {}
        document = json.dumps({"format": FORMAT, "model": _flatten(self, arrays)})
        arrays["json"] = np.frombuffer(document.encode(), dtype=np.uint8)
        return safetensors.numpy.save(arrays | {"checksum": np.array([_checksum(arrays)], dtype=np.uint32)})

    @staticmethod
    def from_bytes(data: bytes) -> "Model":
        """Raises `UnreadableModel` unless `data` is just what `to_bytes` gave in this format."""
        try:
            arrays = safetensors.numpy.load(bytes(data))
            document = json.loads(arrays["json"].tobytes())
            if document["format"] != FORMAT:
                raise ValueError(f"it has format {document['format']}, and this release reads format {FORMAT}")
            if arrays.pop("checksum").item() != _checksum(arrays):
                raise ValueError("its checksum is wrong")
            model: Model = _rebuild(document["model"], arrays)
        except (safetensors.SafetensorError, LookupError, TypeError, ValueError) as error:
            raise UnreadableModel(f"The stored model cannot be read: {error}.") from error
        return model


# The only classes that stored bytes can name.
_PARTS = {
    part.__name__: part
    for part in (
        *(Model, Blend, TrackRecord, HeldOutScores, Habits, Ranges, Steps, ErrorGrowth, Influence),
        *(AutoForecaster, TargetScale),
        *(ChangeForecaster, OwnPast, Scales, InputFeatures, DelayEmbedding),
        *(SoftSensor, TagScales, TagAttributes, Response, Kernel, Settings),
        ExactLSSVM,
    )
}


def _flatten(value: Any, arrays: Arrays) -> Any:
    """`value` as JSON, with each array in it moved to `arrays`."""
    if isinstance(value, np.ndarray):
        key = str(len(arrays))
        arrays[key] = np.ascontiguousarray(value)
        return {"array": key}
    if is_dataclass(value):
        parts = {field.name: _flatten(getattr(value, field.name), arrays) for field in fields(value)}
        return {"part": type(value).__name__, "fields": parts}
    if isinstance(value, Attribute):
        return {"attribute": list(value)}
    if isinstance(value, tuple):
        return [_flatten(item, arrays) for item in value]
    return value


def _rebuild(value: Any, arrays: Arrays) -> Any:
    match value:
        case {"attribute": [variable, transform, lag]}:
            return Attribute(variable, Transform(transform), lag)
        case {"array": key}:
            return arrays[key]
        case {"part": name, "fields": parts}:
            return _PARTS[name](**{field: _rebuild(part, arrays) for field, part in parts.items()})
        case list():
            return tuple(_rebuild(item, arrays) for item in value)
    return value


def _checksum(arrays: Arrays) -> int:
    """A damaged coefficient would otherwise load well and forecast wrongly."""
    checksum = 0
    for name, array in sorted(arrays.items()):
        checksum = zlib.crc32(f"{name} {array.dtype.str} {array.shape}".encode(), checksum)
        checksum = zlib.crc32(array.data, checksum)
    return checksum
