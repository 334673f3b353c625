"""A trained model as plain data, and its stored form: named arrays and one JSON document."""

import json
from dataclasses import dataclass, fields, is_dataclass
from typing import Any

import numpy as np
import safetensors.numpy
from numpy.typing import NDArray

from app.forecasting.attractor import Attractor
from app.forecasting.attributes import Scales
from app.forecasting.auto import AutoMachine, Bend
from app.forecasting.history import Flags, Floats, Integers
from app.forecasting.late_lab import LateLab
from app.forecasting.levels import LevelsMachine
from app.forecasting.own_past import OwnPast

FORMAT = 1

Machine = AutoMachine | LevelsMachine


@dataclass(frozen=True)
class Record:
    """Assays in time order, with the forecast made from each by a machine that had seen none after it."""

    slots: Integers
    assays: Floats
    unit: float
    # (1 + leads, assays, horizon) in `unit`s: with every input dead, then at each lead. Three digits do for an error.
    changes: NDArray[np.float16]

    @staticmethod
    def of(slots: Integers, assays: Floats, forecasts: Floats) -> "Record":
        changes = forecasts - assays[:, None]
        unit = float(np.abs(changes).max()) / 2**15 or 1.0
        return Record(slots, assays, unit, (changes / unit).astype(np.float16))

    def forecasts(self, lead: int = 0, lost: float = 0.0) -> Floats:
        """The forecasts that saw `lead` further slots of the tags, but had `lost` a share of the inputs' worth."""
        blind, seeing = self.changes[[0, min(1 + lead, len(self.changes) - 1)]].astype(np.float64)
        return np.asarray(self.assays[:, None] + self.unit * (seeing + lost * (blind - seeing)))


@dataclass(frozen=True)
class Habits:
    """What training saw of each variable that the model reads."""

    zero_is_shutdown: Flags
    gaps: Integers  # the usual slots between values
    lowest: Floats
    highest: Floats


@dataclass(frozen=True)
class Model:
    reads: tuple[str, ...]  # the target first
    rows: int
    machine: Machine
    habits: Habits
    slack: Integers  # see `needed_slack`
    record: Record
    scores: tuple[dict[str, Any], ...]

    @property
    def target(self) -> str:
        return self.reads[0]

    @property
    def horizon(self) -> int:
        return len(self.slack)

    def summary(self) -> dict[str, Any]:
        """What was kept and how it scored on held-out assays, as plain JSON."""
        return {
            "rows": self.rows,
            "candidates": self.machine.candidates,
            "inputs": [{"variable": name, "lag": lag} for name, lag in self.machine.attributes()],
            "scores": [dict(score) for score in self.scores],
        }

    def to_bytes(self) -> bytes:
        arrays: dict[str, NDArray[Any]] = {}
        document = json.dumps({"format": FORMAT, "model": _flatten(self, arrays)})
        return safetensors.numpy.save(arrays | {"json": np.frombuffer(document.encode(), dtype=np.uint8)})

    @staticmethod
    def from_bytes(data: bytes) -> "Model":
        try:
            arrays = safetensors.numpy.load(bytes(data))
            document = json.loads(arrays["json"].tobytes())
        except (safetensors.SafetensorError, KeyError) as error:
            raise ValueError("These bytes are not a stored model.") from error
        if document["format"] != FORMAT:
            raise ValueError(f"The model has format {document['format']}, and this release reads format {FORMAT}.")
        model: Model = _rebuild(document["model"], arrays)
        return model


# The only classes that stored bytes can name.
_PARTS = {
    part.__name__: part
    for part in (Model, Record, Habits, AutoMachine, OwnPast, Scales, Bend, LateLab, Attractor, LevelsMachine)
}


def _flatten(value: Any, arrays: dict[str, NDArray[Any]]) -> Any:
    if isinstance(value, np.ndarray):
        arrays[key := str(len(arrays))] = np.ascontiguousarray(value)
        return {"array": key}
    if is_dataclass(value):
        parts = {field.name: _flatten(getattr(value, field.name), arrays) for field in fields(value)}
        return {"part": type(value).__name__, "fields": parts}
    return value


def _rebuild(value: Any, arrays: dict[str, NDArray[Any]]) -> Any:
    match value:
        case {"array": key}:
            return arrays[key]
        case {"part": name, "fields": parts}:
            return _PARTS[name](**{field: _rebuild(part, arrays) for field, part in parts.items()})
        case list():
            return tuple(value)
    return value
