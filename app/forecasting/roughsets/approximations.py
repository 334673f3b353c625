"""Lower approximations of a fuzzy concept, with variable precision.

An attribute sorts the rows into granules, such as "low" or "very high", within which they are indiscernible. Pawlak's
lower approximation of a concept is the union of the granules that lie wholly inside it. Assays are too noisy for any
to do so. With variable precision (Ziarko), a granule belongs once a large enough share of it does. Here that share is
the concept's share of all rows, plus one standard error.

The evidence for an approximation is the log-likelihood, in nats, that its granules gain beyond that bar.
"""

from collections.abc import Iterator

import numpy as np
from numpy.typing import NDArray

from app.forecasting.history import Floats
from app.forecasting.series import typical_size

Table = NDArray[np.float32]  # a table of every lag of every variable is the largest thing in a training

# The centres of the granules, from "very low" to "very high", in typical sizes. A row between two belongs partly to
# each, so that no result hangs on where a cut fell.
GRANULE_WIDTH = 1.5
GRANULE_CENTRES = GRANULE_WIDTH * np.arange(-2, 3, dtype=np.float32)
CONCEPT_WIDTH = 1.5  # typical sizes of the decision, at which a row is "high" to nearly nine tenths


def granules(table: Table) -> Iterator[Table]:
    """For each granule in turn, the (rows, attributes) memberships from 0 to 1. A row's memberships add up to 1."""
    places = table.clip(GRANULE_CENTRES[0], GRANULE_CENTRES[-1]) / np.float32(GRANULE_WIDTH)
    for centre in GRANULE_CENTRES / np.float32(GRANULE_WIDTH):
        distances = np.abs(places - centre)
        yield np.subtract(1, np.minimum(distances, 1, out=distances), out=distances)


def sides(table: Table) -> Table:
    """Two coarser granules, "low" and "high", as (rows, attributes, 2). Pairs of attributes have too many of five."""
    return (table[:, :, None] * np.array([-1, 1], np.float32) / GRANULE_WIDTH).clip(0, 1)


def high(decisions: Floats) -> Floats:
    """How far each row belongs to the concept "high", from 0 to 1, for decisions centred on zero. The rest is "low"."""
    return np.asarray((1 + np.tanh(decisions / (CONCEPT_WIDTH * typical_size(decisions)))) / 2)


def standardised(concepts: Floats) -> Table:
    """Each row's membership of each concept, less the concept's share of all rows, in standard deviations."""
    excess = concepts - concepts.mean(axis=0)
    return np.asarray(excess / np.maximum(excess.std(axis=0), 1e-9), dtype=np.float32)


def inclusion(granule: Table, concepts: Table) -> Floats:
    """By how many standard errors each granule lies further inside each `standardised` concept than all rows do.

    Gives (granules, concepts). Above 1, the granule is in the concept's lower approximation. Below −1, it is in that
    of the opposite concept. The other granules make up the boundary region.
    """
    sizes = np.einsum("ij,ij->j", granule, granule) + 1  # the 1 keeps a sliver of a row from being a granule
    return np.asarray(granule.T @ concepts / np.sqrt(sizes)[:, None], dtype=np.float64)


def joint_inclusion(granule: Table, concept: Table) -> Floats:
    """`inclusion` in one concept, for the intersection of every two granules."""
    squares = granule**2
    return np.asarray((granule.T * concept) @ granule / np.sqrt(squares.T @ squares + 1), dtype=np.float64)


def evidence(inclusions: Floats) -> Floats:
    """What each granule adds to the evidence for a lower approximation: nothing, if it is in the boundary region."""
    return np.maximum(inclusions**2 - 1, 0) / 2
