"""Whether dates such as 01/02/2026 have the day or the month first."""

from collections.abc import Callable
from typing import NamedTuple

import numpy as np

from app.labfiles.arrays import INVALID_TIME, Mask, Times
from app.labfiles.problems import option

_ASK = f"Set {option('date_order')} to day-first or month-first, or write the dates like 2026-03-01."


class Candidates(NamedTuple):
    """What each of a column's texts would mean in each order, or INVALID_TIME."""

    either: Mask  # the texts whose form allows either order; the others mean the same in both
    day_first: Times
    month_first: Times
    year_first: Times


def settle_order(candidates: Candidates, chosen: str | None, refuse: Callable[[int, str, str], Exception]) -> str:
    """Go by the option or by the whole column. `refuse` takes a text's position, the cause and the fix."""
    either, day_first, month_first, year_first = candidates
    only = {"day-first": month_first == INVALID_TIME, "month-first": day_first == INVALID_TIME}
    valid = either & ~(only["day-first"] & only["month-first"])
    proofs = {order: int((valid & mask).argmax()) for order, mask in only.items() if (valid & mask).any()}
    if len(proofs) > 1:
        order = max(proofs, key=proofs.__getitem__)
        raise refuse(proofs[order], f"is {order}, unlike an earlier date", "Write all the dates the same way.")
    if chosen:
        for order in proofs.keys() - {chosen}:
            raise refuse(proofs[order], f"is {order}, but the dates are said to be {chosen}", _ASK)
        return chosen
    if not proofs and (differ := day_first != month_first).any():
        raise refuse(int(differ.argmax()), "may have the day or the month first, and no date settles it", _ASK)

    order = next(iter(proofs), "day-first")
    wall, rival = (day_first if order == "day-first" else month_first)[valid], year_first[valid]
    # A wrong order scatters neighbouring days over years, so 26-03-01 is safe only if year-first would do that.
    if (rival != INVALID_TIME).all() and (rival != wall).any() and np.ptp(rival) <= np.ptp(wall):
        raise refuse(int(valid.argmax()), "may have the year first", _ASK)

    # A spreadsheet in the wrong locale swaps the day and month where it can, and leaves the other dates as text.
    converted = day_first[~either & (day_first != INVALID_TIME)].astype("datetime64[ms]")
    days = (converted.astype("datetime64[D]") - converted.astype("datetime64[M]")).astype(int) + 1
    if proofs and only[order][valid].all() and len(days) and days.max() <= 12:
        cause = "is text among dates whose day and month a spreadsheet may have swapped"
        raise refuse(proofs[order], cause, f"Check the other dates. If they are right, confirm the order. {_ASK}")
    return order
