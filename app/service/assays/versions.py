"""A value is never overwritten: a correction or a withdrawal is one more version of it, and the newest counts."""

import numpy as np

from app.labfiles import Series
from app.storage.assays import VERSION, Versions

# What a version holds of the value as it was sent, besides its time.
SENT_PARTS = ("value", "qualifier", "quality")


def standing(versions: Versions) -> Versions:
    """The newest version of each value, unless that withdrew it."""
    is_newest = np.ones(len(versions), dtype=bool)
    is_newest[:-1] = versions["time"][:-1] != versions["time"][1:]
    return versions.compress(is_newest & ~versions["withdrawn"])


def as_series(versions: Versions) -> Series:
    return Series(versions["time"], versions["value"], versions["qualifier"], versions["quality"])


def new_versions(sent: Series, revision: int) -> Versions:
    versions = np.zeros(len(sent.time), VERSION)
    versions["revision"] = revision
    for part in ("time", *SENT_PARTS):
        versions[part] = getattr(sent, part)
    return versions


def withdrawals(versions: Versions, revision: int) -> Versions:
    withdrawn = versions.copy()
    withdrawn["revision"], withdrawn["withdrawn"] = revision, True
    return withdrawn
