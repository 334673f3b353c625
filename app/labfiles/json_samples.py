"""The JSON body of a POST: {"samples": [{"time": ..., "values": {...}}]}."""

import json
import math
from collections import Counter, defaultdict
from collections.abc import Sequence
from itertools import compress
from typing import Any, NamedTuple

import numpy as np

from app.labfiles.assemble.merge import describe_conflict, merge
from app.labfiles.limits import MAX_JSON_BYTES, MAX_NAMES, check_limit
from app.labfiles.options import Expected, ReadOptions
from app.labfiles.parse.iso_time import BadTime, read_iso_time
from app.labfiles.parse.names import fold, match_names
from app.labfiles.parse.timezones import settle_clock_changes
from app.labfiles.parse.units import usual_unit
from app.labfiles.parse.values import (
    DECIMAL_FIX,
    DECIMAL_MARKS,
    DecimalMark,
    ValueKind,
    malformed_value,
    missing_markers,
    read_value,
)
from app.labfiles.problems import Problem, Rejections, Unreadable, listed, quoted, refusal
from app.labfiles.result import GOOD, QUALIFIERS, QUALITIES, Reading, Series
from app.labfiles.understood import UnderstoodJson

_SHAPE = 'Send {"samples": [{"time": "2026-03-01T08:00:00Z", "values": {"CaO": 11.2}}]}.'
_SMALLEST_EPOCH = 1e11  # in 1973; a smaller number is surely not in milliseconds


class _FieldError(Exception):
    """A problem, with its field relative to the object being read."""

    def __init__(self, code: str, message: str, fix: str, field: str = "") -> None:
        self.parts, self.field = (code, message, fix), field

    def at(self, path: str) -> Problem:
        # JSON can spell half a surrogate pair, which no reply could carry.
        field = (path + self.field).lstrip(".")[:300].encode(errors="replace").decode()
        return Problem(*self.parts, field=field or None)


class _Sample(NamedTuple):
    position: int
    time: str
    before: int  # the two readings of a local time in a clock change; equal otherwise
    after: int
    values: tuple[tuple[str, Any], ...]

    def path(self, name: str) -> str:
        return f"samples[{self.position}].values.{name}"


_Entry = tuple[float, int, int, _Sample, str]  # value, qualifier, quality, and where it was given


def read_json(data: bytes, expected: Sequence[Expected], options: ReadOptions) -> Reading:
    """Read samples, rejecting each faulty sample or value by its JSON path."""
    rejections = Rejections()
    samples = []
    items = _parse(data, options)
    for position, item in enumerate(items):
        try:
            samples.append(_read_sample(position, item, options))
        except _FieldError as fault:
            rejections.add(fault.at(f"samples[{position}]"))
    check_limit(sum(len(sample.values) for sample in samples), options.max_values, "values")
    given_names = {name: None for sample in samples for name, _ in sample.values}
    check_limit(len(given_names), MAX_NAMES, "names")

    names = match_names(given_names, expected)
    variables = {variable.name: variable for variable in expected}
    entries: dict[str, list[_Entry]] = defaultdict(list)
    not_measured = 0
    for sample in samples:
        repeated = _repeated_keys(sample.values)
        for name, given in sample.values:
            try:
                if name in repeated:
                    raise _FieldError("duplicate_key", f"{quoted(name)} is given more than once.", "Give it once.")
                if name not in names:
                    fix = f"Declare it, or add it as an alias of one of {listed(variables)}."
                    raise _FieldError("unknown_variable", f"{quoted(name)} is not a variable of the stream.", fix)
                if found := _read_measurement(given, variables[names[name]], options):
                    entries[names[name]].append((*found, sample, name))
                else:
                    not_measured += 1
            except _FieldError as fault:
                rejections.add(fault.at(sample.path(name)))

    series = {name: _series(found, rejections) for name, found in entries.items()}
    understood = UnderstoodJson(format="json", samples=len(items), variables=names)
    return Reading(series, {}, rejections.problems, rejections.count, [], not_measured, understood)


def _parse(data: bytes, options: ReadOptions) -> list[Any]:
    check_limit(len(data), MAX_JSON_BYTES, "bytes of JSON", "Send it in parts, or as a CSV file.")
    try:
        # Objects become tuples of pairs, which keeps duplicate keys. NaN and 1e999 get through, to be named later.
        document = json.loads(data, object_pairs_hook=tuple, parse_int=float)
    except (ValueError, RecursionError) as error:
        raise refusal("malformed_json", f"The body is not JSON: {error}.", _SHAPE) from None
    try:
        items = _fields(document, ("samples",))["samples"]
        if not isinstance(items, list):
            raise _FieldError("wrong_type", "This must be an array.", _SHAPE, ".samples")
    except _FieldError as fault:
        raise Unreadable([fault.at("")]) from None
    check_limit(len(items), options.max_values, "samples")
    return items


def _fields(given: Any, required: tuple[str, ...], optional: tuple[str, ...] = ()) -> dict[str, Any]:
    if not isinstance(given, tuple):
        raise _FieldError("wrong_type", "This must be an object.", _SHAPE)
    fields = {}
    for key, value in given:
        if key in fields:
            raise _FieldError("duplicate_key", f"{quoted(key)} is given more than once.", "Give it once.", f".{key}")
        if key not in required and key not in optional:
            fix = f"The fields here are {listed(required + optional)}."
            raise _FieldError("unknown_field", f"{quoted(key)} is not a known field.", fix, f".{key}")
        fields[key] = value
    for key in required:
        if key not in fields:
            raise _FieldError("missing_field", f"{quoted(key)} is missing.", _SHAPE, f".{key}")
    return fields


def _repeated_keys(pairs: tuple[tuple[str, Any], ...]) -> set[str]:
    if len(dict(pairs)) == len(pairs):
        return set()
    return {key for key, count in Counter(key for key, _ in pairs).items() if count > 1}


def _read_sample(position: int, item: Any, options: ReadOptions) -> _Sample:
    fields = _fields(item, ("time", "values"))
    time = fields["time"]
    text = time if isinstance(time, str) else f"{time:.0f}" if isinstance(time, float) else _shown(time)
    is_epoch = isinstance(time, float) or (text.strip().isdecimal() and len(text) != len("YYYYMMDD"))
    if is_epoch and abs(float(text)) < _SMALLEST_EPOCH:
        fix = "Send milliseconds since 1970, not seconds, or ISO 8601."
        raise _FieldError("malformed_time", f"{quoted(text)} is too small for epoch milliseconds.", fix, ".time")
    try:
        before, after = read_iso_time(text, options.timezone)
        if options.latest is not None and min(before, after) > options.latest:
            raise BadTime("future_time", text)
    except BadTime as error:
        raise _FieldError(*error.parts, ".time") from None
    if not isinstance(fields["values"], tuple):
        raise _FieldError("wrong_type", "This must be an object.", _SHAPE, ".values")
    return _Sample(position, text, before, after, fields["values"])


def _read_measurement(given: Any, variable: Expected, options: ReadOptions) -> tuple[float, int, int] | None:
    """The value, qualifier and quality, or None if nothing was measured."""
    if type(given) is float and math.isfinite(given) and given not in variable.missing_values:  # nearly all are
        return given, 0, GOOD
    qualifier, quality = 0, GOOD
    if isinstance(given, tuple):
        fields = _fields(given, ("value",), ("qualifier", "quality"))
        given, qualifier = fields["value"], _choice(fields, "qualifier", QUALIFIERS)
        quality = _choice(fields, "quality", QUALITIES)
    numbers, words = missing_markers(variable) if variable.missing_values else ((), ())
    if given is None or (words and isinstance(given, str) and fold(given) in words):
        return None

    if isinstance(given, str):
        written = read_value(given)
        if written.kind == ValueKind.MALFORMED or given.strip().lower() == "nan":
            raise _FieldError(*malformed_value(given))
        if written.kind == ValueKind.NOT_MEASURED:
            return None
        if written.unit and variable.unit and usual_unit(written.unit) != usual_unit(variable.unit):
            raise _FieldError("unit_mismatch", f"{quoted(given)} is not in {quoted(variable.unit)}.", "Convert it.")
        if written.ambiguous and written.mark == DecimalMark.COMMA and not options.decimal:
            raise _FieldError("ambiguous_number", f"The comma in {quoted(given)} may mark thousands.", DECIMAL_FIX)
        if qualifier and written.qualifier not in (0, qualifier):
            raise _FieldError(
                "malformed_value", f"{quoted(given)} contradicts its qualifier.", "Give only one of them."
            )
        thousands = written.ambiguous and written.mark != DECIMAL_MARKS[options.decimal or "point"]
        given, qualifier = (
            float(round(written.value * 1000)) if thousands else written.value,
            qualifier or written.qualifier,
        )
    elif not isinstance(given, float) or not math.isfinite(given):
        fix = "Send a number, or null if nothing was measured."
        raise _FieldError("malformed_value", f"{_shown(given)} is not a finite number.", fix)
    return None if given in numbers else (given, qualifier, quality)


def _choice(fields: dict[str, Any], key: str, choices: tuple[str | None, ...]) -> int:
    given = fields.get(key)
    if given is None:
        return 0
    if not isinstance(given, str) or given.lower() not in choices:
        fix = f"Use one of {listed(filter(None, choices))}."
        raise _FieldError(f"malformed_{key}", f"{_shown(given)} is not a {key}.", fix, f".{key}")
    return choices.index(given.lower())


def _shown(given: Any) -> str:
    if isinstance(given, list | tuple):
        return "An array" if isinstance(given, list) else "An object"
    return quoted(given) if isinstance(given, str) else json.dumps(given)


def _series(entries: list[_Entry], rejections: Rejections) -> Series:
    values, qualifiers, qualities, samples, names = zip(*entries, strict=True)
    time = np.array([sample.before for sample in samples], np.int64)
    settled = np.arange(len(time))
    if any(sample.before != sample.after for sample in samples):
        time, unsettled = settle_clock_changes(time, np.array([sample.after for sample in samples]))
        for sample in compress(samples, unsettled):
            rejections.add(
                _FieldError(*BadTime("clock_change", sample.time).parts).at(f"samples[{sample.position}].time")
            )
        settled = settled[~unsettled]

    marks = np.array([qualifiers, qualities], np.int8)[:, settled]
    given = Series(time[settled], np.array(values, np.float64)[settled], *marks)
    merged = merge(given)
    for one, other in zip(merged.conflicts, merged.rivals, strict=True):
        here, there = (samples[index].path(names[index]) for index in settled[[one, other]])
        message = describe_conflict(given, one, other, there)
        rejections.add(_FieldError("conflict", message, "Send one value for each time.").at(here))
    return merged.series
