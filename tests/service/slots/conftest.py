from contextlib import closing

import pytest

from app.storage.schema import open_database


@pytest.fixture
def database(site):
    with closing(open_database(site.url)) as database:
        yield database
