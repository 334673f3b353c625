"""Read a file or a request for a stream, and describe a new stream from a file."""

import json
from collections.abc import Callable, Sequence
from dataclasses import replace
from datetime import timedelta
from typing import Any

import numpy as np

from app.forecasting.grid import infer_interval, infer_phase
from app.labfiles import Expected, Reading, ReadOptions, TooLarge, Unreadable, match_names, parse_time, read_file
from app.service.errors import Kind, Refusal, refuse_field
from app.service.streams.settings import StreamSettings, parse_settings
from app.times import DAY, FAR_FUTURE, HOUR, MINUTE, now, to_datetime

Reader = Callable[[bytes, Any, ReadOptions], Reading]


def read(
    data: bytes, expected: Sequence[Expected] | None, options: ReadOptions, skip: bool, reader: Reader = read_file
) -> Reading:
    """Unless `skip`, one bad value refuses the lot."""
    try:
        reading = reader(data, expected, replace(options, latest=now() + HOUR))
    except Unreadable as error:
        kind: Kind = "too-large" if isinstance(error, TooLarge) else "invalid"
        raise Refusal(kind, error.problems[0].message, error.problems) from None
    if reading.rejected_count and not skip:
        detail = f"{reading.rejected_count} of the values could not be taken, so none was."
        raise Refusal("invalid", detail, reading.rejected)
    return reading


def json_object(data: bytes, field: str) -> dict[str, Any]:
    try:
        document = json.loads(data)
    except (ValueError, RecursionError) as error:
        raise refuse_field("invalid", field, f"That is not JSON in Unicode: {error}.", "Correct it there.") from None
    if not isinstance(document, dict):
        raise refuse_field("invalid", field, "That is not a JSON object.", "Put its fields between { and }.")
    return document


def moment(text: str, timezone: str | None, field: str) -> int:
    try:
        return parse_time(text, timezone)
    except ValueError as error:
        raise refuse_field("invalid", field, str(error), "Write it as 2026-03-01T08:00:00Z.") from None


def filters(conditions: Sequence[str]) -> tuple[tuple[str, str], ...]:
    if not all("=" in condition for condition in conditions):
        raise refuse_field("invalid", "where", "A filter has no “=”.", "Write it as COLUMN=VALUE.")
    return tuple((column, value) for column, _, value in (condition.partition("=") for condition in conditions))


def describe(
    reading: Reading, given: dict[str, Any], targets: Sequence[str] = (), until: int = FAR_FUTURE
) -> tuple[StreamSettings, list[str]]:
    """Complete the `given` settings from a file's samples up to `until`. Also names the settings that it inferred."""
    document = dict(given)
    if "variables" not in document:
        document["variables"] = [{"name": name, "unit": reading.units.get(name)} for name in reading.series]
    settings = parse_settings(document)
    if targets:
        found = match_names(targets, settings.expected)
        if unknown := [name for name in targets if name not in found]:
            fix = f"Choose from {', '.join(settings.by_name)}."
            raise refuse_field("invalid", "targets", f"There is no column of numbers named “{unknown[0]}”.", fix)
        document["variables"] = [
            variable | {"role": "target" if variable["name"] in found.values() else "input"}
            for variable in document["variables"]
        ]
        settings = parse_settings(document)

    schedules = [reading.series[name].time for name in settings.targets if name in reading.series]
    schedules = [known for times in schedules if len(known := times[times <= until])]
    inferred = [name for name in ("interval", "anchor") if name not in document]
    if "interval" in inferred:
        repeated = [times for times in schedules if len(times) > 1]
        if not repeated:
            message = "No target has two samples to tell the interval from."
            raise refuse_field("invalid", "interval", message, "Give the interval, such as PT1H.")
        document["interval"] = timedelta(milliseconds=infer_interval(repeated))
    if "anchor" in inferred and schedules:
        interval = parse_settings(document).grid.interval
        phase = infer_phase(np.unique(np.concatenate(schedules)), interval, settings.timezone)
        anchor = to_datetime(phase).isoformat(timespec="seconds" if phase % MINUTE else "minutes")
        document["anchor"] = anchor if phase >= DAY else anchor.partition("T")[2]
    return parse_settings(document), inferred
