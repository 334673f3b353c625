"""What several commands need: the configured database, and a progress bar."""

from collections.abc import Callable, Iterator
from contextlib import closing, contextmanager
from typing import TYPE_CHECKING

if TYPE_CHECKING:
    from app.config import Config
    from app.service.database import Database


def configuration() -> "Config":
    from pydantic import ValidationError

    from app.config import Config
    from app.service.errors import refuse_invalid

    try:
        return Config()
    except ValidationError as error:
        raise refuse_invalid(
            each | {"loc": [f"ASSAYCAST_{each['loc'][0]}".upper()]} for each in error.errors()
        ) from None


def database() -> "closing[Database]":
    """Opened, and migrated if it is new or from an older release."""
    from app.service.database import open_migrated

    return closing(open_migrated(configuration()))


@contextmanager
def progress(label: str, total: int | None = None) -> Iterator[Callable[[int], None]]:
    """Gives a function to call with how much more is done. The bar shows on a terminal only."""
    from rich.console import Console
    from rich.progress import Progress

    console = Console(stderr=True)
    with Progress(console=console, transient=True, disable=not console.is_terminal) as bar:
        task = bar.add_task(label, total=total)
        yield lambda steps: bar.advance(task, steps)
