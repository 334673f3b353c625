"""How much one input may hold. docs/files.md states each limit."""

from app.labfiles.problems import Problem, TooLarge

MAX_FILE_BYTES = 4 * 2**30
MAX_JSON_BYTES = 64 * 2**20
MAX_UNPACKED_BYTES = 2 * 2**30
UNPACKED_BYTES_A_CELL = 64
MAX_ROWS = 50_000_000
MAX_COLUMNS = 2_000
MAX_VALUES = 50_000_000
MAX_NAMES = 20_000  # different ones in a long table or in JSON, declared or not


def check_limit(amount: int, limit: int, what: str, fix: str = "Send it in parts.") -> None:
    if amount > limit:
        raise TooLarge([Problem("too_large", f"The input has more than {limit:,} {what}.", fix)])
