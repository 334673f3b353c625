"""`import`, `backup` and `restore`."""

from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Any

import typer

from app.cli import common
from app.cli.options import File, FileOptions, with_file_options

if TYPE_CHECKING:
    from app.service.streams.settings import StreamSettings


@with_file_options
def import_file(
    file: File,
    stream: Annotated[str, typer.Option(help="The stream to load into.")],
    options: FileOptions,
    create: Annotated[bool, typer.Option("--create", help="Declare the stream if it is new.")] = False,
    dry_run: Annotated[bool, typer.Option("--dry-run", help="Show what was understood, and store nothing.")] = False,
    restore: Annotated[
        bool, typer.Option("--restore", help="Take back values that were corrected or withdrawn.")
    ] = False,
) -> None:
    """Load history from a file, as one revision."""
    from app.service.assays import loading
    from app.service.errors import refuse_field

    with common.database() as database:
        declared = loading.declared(database, stream)
        if declared is None and not create:
            raise refuse_field("not-found", "stream", f"There is no stream “{stream}”.", "Add --create to declare it.")
        if declared is not None:
            _check_agreement(options, declared)
        with common.progress("Reading"):
            reading = options.read(file, declared)
        load = loading.Load(stream, reading, declared or options.describe(reading), declared is None, restore)
        if dry_run:
            receipt = loading.dry_run(database, load)
            _show_understanding(receipt)
        else:
            with common.progress("Storing", sum(len(series.time) for series in reading.series.values())) as advance:
                receipt, _ = loading.store(database, load, "import", advance)

    counts = ", ".join(
        f"{receipt[name]:,} {name.replace('_', ' ')}" for name in ("stored", "unchanged", "corrected", "not_measured")
    )
    typer.echo(
        f"Nothing was stored. It would be: {counts}." if dry_run else f"Revision {receipt['revision']}: {counts}."
    )
    if receipt["flagged_count"]:
        typer.echo(f"{receipt['flagged_count']:,} flagged, such as:")
        for flag in receipt["flagged"][:5]:
            typer.echo(f"  {flag['time']} {flag['variable']}: {flag['code']}")


def _check_agreement(options: FileOptions, declared: "StreamSettings") -> None:
    """Options describe a new stream. For one that exists they must not be ignored, nor quietly change it."""
    from app.labfiles import match_names
    from app.service.errors import refuse_field
    from app.service.streams.settings import parse_settings

    given = {name: value for name, value in options.given().items() if name != "timezone"}  # that one reads the file
    wanted = parse_settings(declared.model_dump(mode="json") | given)
    differing = [name for name in given if getattr(wanted, name) != getattr(declared, name)]
    targets = match_names(options.target_names, declared.expected)
    if options.target_names and {targets.get(name) for name in options.target_names} != set(declared.targets):
        differing.append("targets")
    if differing:
        message = f"The stream exists, with other {' and '.join(differing)} than you gave."
        raise refuse_field("conflict", differing[0], message, "Leave the option out, or change the stream with PATCH.")


def _show_understanding(receipt: dict[str, Any]) -> None:
    from rich.console import Console
    from rich.table import Column, Table

    for name, fact in receipt["understood"].items():
        typer.echo(f"{name.replace('_', ' ').capitalize()}: {fact!r}")
    roles = {variable["name"]: variable["role"] for variable in receipt["settings"]["variables"]}
    fields = ("unit", "count", "first", "last", "min", "max")
    table = Table(*(Column(title.capitalize(), overflow="fold") for title in ("variable", "role", *fields)), box=None)
    for seen in receipt["variables"]:
        table.add_row(
            seen["name"], roles[seen["name"]], *("" if seen[name] is None else str(seen[name]) for name in fields)
        )
    console = Console(markup=False, emoji=False)
    console.width = console.width if console.is_terminal else 500
    console.print(table)


def backup(file: Annotated[Path, typer.Argument(dir_okay=False, help="The new file.")]) -> None:
    """Write the whole database, of either kind, to one file. The service may go on running."""
    from app.service.admin import upkeep

    with common.database() as database, common.progress("Backing up") as advance:
        upkeep.backup(database, file, advance)
    typer.echo(f"Wrote {file}.")


def restore(file: Annotated[Path, typer.Argument(exists=True, dir_okay=False, help="From `backup`.")]) -> None:
    """Fill an empty database, of either kind, from a backup."""
    from app.service.admin import upkeep

    with common.database() as database, common.progress("Restoring") as advance:
        upkeep.restore(database, file, advance)
    typer.echo(f"Restored {file}.")
