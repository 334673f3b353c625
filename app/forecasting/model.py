"""A trained model as plain data, and its stored form: named arrays and one JSON document."""

import json
import zlib
from dataclasses import dataclass, fields, is_dataclass
from typing import Any

import numpy as np
import safetensors.numpy
from numpy.typing import NDArray

from app.forecasting.auto.attributes import Attribute, Scales, Transform
from app.forecasting.auto.delay_embedding import DelayEmbedding
from app.forecasting.auto.forecaster import AutoForecaster
from app.forecasting.auto.input_features import InputFeatures
from app.forecasting.auto.late_lab import LateLab
from app.forecasting.auto.own_past import OwnPast
from app.forecasting.auto.rbf_term import RbfTerm
from app.forecasting.auto.target_scale import TargetScale
from app.forecasting.history import Flags, Floats, Integers
from app.forecasting.methods import Forecaster
from app.forecasting.published.exact_lssvm import ExactLSSVM
from app.forecasting.scores import HeldOutScores

# Raise this in any release that changes a stored field or its meaning. Models of another format are trained again.
FORMAT = 2

Arrays = dict[str, NDArray[Any]]


class UnreadableModel(ValueError):
    """Stored bytes are of another format, or damaged. The remedy is to train again."""


@dataclass(frozen=True)
class HeldOutForecasts:
    """Assays in time order, with the forecast made from each by a forecaster that had seen none after it."""

    slots: Integers
    assays: Floats
    unit: float
    # (1 + leads, assays, horizon) in `unit`s: with every input dead, then at each lead. Three digits do for an error.
    changes: NDArray[np.float16]

    @staticmethod
    def of(slots: Integers, assays: Floats, forecasts: Floats) -> "HeldOutForecasts":
        changes = forecasts - assays[:, None]
        unit = float(np.abs(changes).max()) / 2**15 or 1.0  # a 16-bit float ends just short of 2¹⁶
        return HeldOutForecasts(slots, assays, unit, (changes / unit).astype(np.float16))

    def forecasts(self, lead: int = 0, dead_share: float = 0.0) -> Floats:
        """The forecasts that saw `lead` further slots of the tags, while inputs of this much importance were dead."""
        without_inputs, with_inputs = self.changes[[0, min(1 + lead, len(self.changes) - 1)]].astype(np.float64)
        changes = with_inputs + dead_share * (without_inputs - with_inputs)
        return np.asarray(self.assays[:, None] + self.unit * changes)


@dataclass(frozen=True)
class VariableProfiles:
    """What training saw of each variable that the model reads."""

    zero_is_shutdown: Flags
    gaps: Integers  # the usual slots between values
    lowest: Floats
    highest: Floats


@dataclass(frozen=True)
class KeptLag:
    variable: str
    lag: int  # slots before the origin; negative for a tag that is read after it


@dataclass(frozen=True)
class ModelSummary:
    """What was kept and how it scored. It outlives its model, stored as the JSON of `dataclasses.asdict`."""

    rows: int  # the assays trained on
    candidates: int  # the attributes on offer
    inputs: tuple[KeptLag, ...]
    scores: tuple[HeldOutScores, ...]


@dataclass(frozen=True)
class Model:
    """A forecaster of one target, with all else that a forecast needs from training."""

    forecaster: Forecaster
    rows: int  # the assays trained on
    profiles: VariableProfiles
    time_tolerance: Integers  # for each step ahead; see `series.needed_time_tolerance`
    held_out: HeldOutForecasts
    scores: tuple[HeldOutScores, ...]

    @property
    def reads(self) -> tuple[str, ...]:
        """The variables that a forecast needs, the target first."""
        return self.forecaster.names

    @property
    def target(self) -> str:
        return self.reads[0]

    @property
    def horizon(self) -> int:
        return len(self.time_tolerance)

    def summary(self) -> ModelSummary:
        inputs = tuple(KeptLag(variable, lag) for variable, lag in self.forecaster.kept_lags)
        return ModelSummary(self.rows, self.forecaster.candidates, inputs, self.scores)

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
        *(Model, HeldOutForecasts, HeldOutScores, VariableProfiles),
        *(AutoForecaster, TargetScale, OwnPast, Scales, InputFeatures, RbfTerm, LateLab, DelayEmbedding),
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
