"""`keys create|list|revoke`."""

from typing import Annotated, Literal

import typer

from app.cli import common

keys = typer.Typer(help="Manage API keys.", no_args_is_help=True)


@keys.command()
def create(
    name: Annotated[str | None, typer.Option(help="Shown beside what the key sends, such as mes.")] = None,
    scope: Annotated[Literal["read", "write", "admin"], typer.Option(help="Each includes those before it.")] = "read",
    stream: Annotated[list[str] | None, typer.Option(help="Limit it to this stream. May be repeated.")] = None,
) -> None:
    """Make a key, and print it once."""
    from app.service.admin import keys

    with common.database() as database:
        name, secret = keys.create(database, name, scope, stream or ())
    typer.echo(f"The {scope} key “{name}”, which will not be shown again:", err=True)
    typer.echo(secret)


@keys.command("list")
def list_keys() -> None:
    """List the keys, without their secrets."""
    from rich.console import Console
    from rich.table import Column, Table

    from app.service.admin import keys
    from app.times import iso

    titles = ("Name", "Scope", "Streams", "Created", "Revoked")
    table = Table(*(Column(title, overflow="fold") for title in titles), box=None)
    with common.database() as database:
        for key in keys.every(database):
            times = (iso(time // 1000 * 1000) if time else "" for time in (key.created_at, key.revoked_at))
            table.add_row(key.name, key.scope, ", ".join(key.streams or ["all"]), *times)
    Console(markup=False, emoji=False).print(table)


@keys.command()
def revoke(name: str) -> None:
    """Revoke a key by its name. It stops working everywhere within two seconds."""
    from app.service.admin import keys

    with common.database() as database:
        keys.revoke(database, name)
    typer.echo(f"Revoked “{name}”.")
