"""A trained model as plain data, and its stored form: named arrays and one JSON document."""

import json
from dataclasses import dataclass, fields, is_dataclass
from typing import Any

import numpy as np
import safetensors.numpy
from numpy.typing import NDArray

from app.forecasting.auto import AutoMachine
from app.forecasting.history import Flags, Floats, Integers
from app.forecasting.levels import LevelsMachine

FORMAT = 1

Machine = AutoMachine | LevelsMachine


@dataclass(frozen=True)
class Record:
    """Assays in time order, with the forecast made from each by a machine that had seen none after it."""

    slots: Integers
    assays: Floats
    forecasts: Floats  # (assays, horizon)


@dataclass(frozen=True)
class Habits:
    """What training saw of each variable that the model reads."""

    zero_is_shutdown: Flags
    patience: Integers  # slots without a value after which the variable counts as dead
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
_PARTS = {part.__name__: part for part in (Model, Record, Habits, AutoMachine, LevelsMachine)}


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
