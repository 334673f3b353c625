"""What matters to a model, in a plant's words. The dashboard and the backtest's report both show these."""

from dataclasses import dataclass
from typing import Annotated

from pydantic import Field

from app.forecasting.forecaster import Influence
from app.times import DAY, HOUR, MINUTE, SECOND

UNITS = ((DAY, "days"), (HOUR, "h"), (MINUTE, "min"), (SECOND, "s"))


@dataclass(frozen=True)
class ToldInfluence(Influence):
    """How one variable goes with the target. `delay` is in slots, and `share` is of all that the variables explain."""

    words: Annotated[str, Field(description="All but the share, as a sentence.")]


def in_words(influence: Influence, target: str, interval: int) -> str:
    """It says "goes with", since a history cannot tell a cause from a controller's answer to one."""
    when = f"about {_roughly(influence.delay * interval)} later" if influence.delay > 0 else "at the same time"
    if influence.direction == "both":
        return f"More {influence.variable} goes with more or less {target}, depending on the conditions, {when}."
    return f"More {influence.variable} goes with {'more' if influence.direction == 'up' else 'less'} {target}, {when}."


def _roughly(duration: int) -> str:
    """In whole numbers of the largest unit that loses little by that."""
    unit, name = next(((unit, name) for unit, name in UNITS if duration >= 3 * unit or duration % unit == 0), UNITS[-1])
    count = round(duration / unit)
    return "1 day" if (count, unit) == (1, DAY) else f"{count} {name}"
