from contextlib import closing

import pytest

from app.storage.schema import open_database
from tests.harness import Stream, simulated_samples, simulated_variables

NAMES = ["CaO", "SiO2", "limestone_feed", "bauxite_feed"]


@pytest.fixture
def database(site):
    with closing(open_database(site.url)) as database:
        yield database


@pytest.fixture
def live(api):
    """A trained stream of two targets and two inputs, up to this hour."""
    stream = Stream(api, simulated_variables(NAMES))
    stream.post(*simulated_samples(300, names=NAMES))
    stream.trained()
    return stream
