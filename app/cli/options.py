"""What `import` and `backtest` share: how to read a file, and how to describe its stream."""

import inspect
from collections.abc import Callable
from dataclasses import dataclass
from functools import wraps
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Any, Literal

import typer

if TYPE_CHECKING:
    from app.labfiles import Problem, Reading
    from app.service.streams.settings import StreamSettings

File = Annotated[Path, typer.Argument(exists=True, dir_okay=False, help="A CSV, TSV or xlsx file.")]


def _stream(help: str, **more: Any) -> Any:
    return typer.Option(help=help, rich_help_panel="The stream", **more)


def _file(help: str, **more: Any) -> Any:
    return typer.Option(help=help, rich_help_panel="Reading the file", **more)


@dataclass(frozen=True)
class FileOptions:
    targets: Annotated[str | None, _stream("Columns to forecast; the others are inputs.", metavar="A,B")] = None
    interval: Annotated[str | None, _stream("Such as PT1H or P1D. Inferred if not given.")] = None
    anchor: Annotated[str | None, _stream("The time of any slot, such as 06:00. Inferred if not given.")] = None
    timezone: Annotated[str | None, _stream("For times without an offset, such as Europe/Berlin.")] = None
    horizon: Annotated[int | None, _stream("Slots ahead to forecast.", show_default="8")] = None
    retrain_after: Annotated[int | None, _stream("Changed slots between trainings.", show_default="24")] = None
    method: Annotated[str | None, _stream("How to choose attributes and fit.", show_default="auto")] = None
    settings: Annotated[Path | None, _stream("All of it as a JSON file.", exists=True, dir_okay=False)] = None
    time_column: Annotated[str | None, _file("The column with the time of sampling.")] = None
    where: Annotated[list[str] | None, _file("Keep only these rows.", metavar="COLUMN=VALUE")] = None
    date_order: Annotated[Literal["day-first", "month-first"] | None, _file("How to read 01/02/2026.")] = None
    decimal: Annotated[Literal["point", "comma"] | None, _file("How to read 1,234.")] = None
    sheet: Annotated[str | None, _file("The workbook's sheet.")] = None
    encoding: Annotated[str | None, _file("Such as cp1252 or gb18030.")] = None
    on_error: Annotated[Literal["refuse", "skip"], _file("What to do about values that cannot be read.")] = "refuse"

    @property
    def target_names(self) -> list[str]:
        return [name.strip() for name in (self.targets or "").split(",") if name.strip()]

    def given(self) -> dict[str, Any]:
        """The stream's settings that the user gave. An option overrides the settings file."""
        from app.service.assays.reading import json_object

        document = json_object(self.settings.read_bytes(), "settings") if self.settings else {}
        names = ("interval", "anchor", "timezone", "horizon", "retrain_after", "method")
        return document | {name: getattr(self, name) for name in names if getattr(self, name) is not None}

    def read(self, path: Path, declared: "StreamSettings | None" = None) -> "Reading":
        """Read the file for a declared stream, or for the stream that these options describe."""
        from app.labfiles import MAX_FILE_BYTES, ReadOptions
        from app.service.assays import reading
        from app.service.errors import refuse_field
        from app.service.streams.settings import parse_settings

        if path.stat().st_size > MAX_FILE_BYTES:
            raise refuse_field("too-large", "file", f"The file is over {MAX_FILE_BYTES:,} bytes.", "Split it.")
        given = self.given()
        described = parse_settings({"variables": [{"name": "any"}]} | given)
        settings = declared or described
        options = ReadOptions(
            timezone=described.timezone or settings.timezone,
            time_column=self.time_column,
            where=reading.filters(self.where or []),
            date_order=self.date_order,
            decimal=self.decimal,
            sheet=self.sheet,
            encoding=self.encoding,
        )
        expected = settings.expected if declared or "variables" in given else None
        result = reading.read(path.read_bytes(), expected, options, skip=self.on_error == "skip")
        if result.ignored:
            typer.echo(f"Not used: {', '.join(result.ignored)}", err=True)
        if result.rejected_count:
            typer.echo(f"Skipped {result.rejected_count} values:", err=True)
            show_problems(result.rejected)
        return result

    def describe(self, reading: "Reading", until: int | None = None) -> "StreamSettings":
        """The stream's settings, completed from the samples up to `until`."""
        from app.service.assays.reading import describe
        from app.times import FAR_FUTURE

        settings, inferred = describe(reading, self.given(), self.target_names, FAR_FUTURE if until is None else until)
        for name, value in settings.model_dump(mode="json", include=set(inferred)).items():
            typer.echo(f"Inferred {name}: {value}", err=True)
        return settings


def show_problems(problems: "list[Problem]", most: int = 20) -> None:
    for problem in problems[:most]:
        typer.echo(f"  {problem}", err=True)
    if len(problems) > most:
        typer.echo("  … and more.", err=True)


def with_file_options(command: Callable[..., None]) -> Callable[..., None]:
    """Give a command each field of FileOptions as an option, gathered into its `options` parameter."""
    shared = inspect.signature(FileOptions).parameters
    own = [parameter for parameter in inspect.signature(command).parameters.values() if parameter.name != "options"]

    @wraps(command)
    def gather(**arguments: Any) -> None:
        options = FileOptions(**{name: arguments.pop(name) for name in shared})
        command(**arguments, options=options)

    parameters = [parameter.replace(kind=parameter.KEYWORD_ONLY) for parameter in (*own, *shared.values())]
    gather.__signature__ = inspect.Signature(parameters)  # type: ignore[attr-defined]
    gather.__annotations__ = {parameter.name: parameter.annotation for parameter in parameters}
    return gather
