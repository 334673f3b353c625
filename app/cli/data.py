"""`import`, `backup` and `restore`."""

from pathlib import Path
from typing import TYPE_CHECKING, Annotated

import typer

from app.cli import common
from app.cli.options import File, FileOptions, with_file_options

if TYPE_CHECKING:
    from app.service.assays.receipts import Preview, Receipt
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
    from app.service.assays import storing
    from app.service.errors import refuse_field
    from app.service.streams import catalog

    with common.database() as database:
        declared = catalog.settings_of(database, stream)
        if declared is None and not create:
            raise refuse_field("not-found", "stream", f"There is no stream “{stream}”.", "Add --create to declare it.")
        if declared is not None:
            _check_agreement(options, declared)
        with common.progress("Reading"):
            reading = options.read(file, declared)
        load = storing.Load(stream, reading, declared or options.describe(reading), declared is None, restore)
        if dry_run:
            preview = storing.dry_run(database, load)
            _show_understanding(preview)
            _show_receipt("Nothing was stored. It would be", preview)
        else:
            with common.progress("Storing", sum(len(series.time) for series in reading.series.values())) as advance:
                receipt, _ = storing.store(database, load, "import", advance)
            _show_receipt(f"Revision {receipt.revision}", receipt)


def _show_receipt(heading: str, receipt: "Receipt") -> None:
    typer.echo(
        f"{heading}: {receipt.stored:,} stored, {receipt.unchanged:,} unchanged, {receipt.corrected:,} corrected, "
        f"{receipt.not_measured:,} not measured."
    )
    if receipt.flagged_count:
        typer.echo(f"{receipt.flagged_count:,} flagged, such as:")
        for flag in receipt.flagged[:5]:
            typer.echo(f"  {flag.time} {flag.variable}: {flag.code}")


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


def _show_understanding(preview: "Preview") -> None:
    from rich.console import Console
    from rich.table import Column, Table

    for name, fact in preview.understood.items():
        typer.echo(f"{name.replace('_', ' ').capitalize()}: {fact!r}")
    titles = ("Variable", "Role", "Unit", "Count", "First", "Last", "Min", "Max")
    table = Table(*(Column(title, overflow="fold") for title in titles), box=None)
    for seen in preview.variables:
        role = preview.settings.by_name[seen.name].role
        table.add_row(seen.name, role, seen.unit, *map(str, (seen.count, seen.first, seen.last, seen.min, seen.max)))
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
