"""A stream that is changed through the service's own functions, with no server between."""

import json

from app.labfiles import ReadOptions, read_json
from app.service.assays import reading, storing
from app.service.streams import catalog
from app.service.streams.declaring import apply_settings
from app.service.streams.settings import parse_settings, patched
from app.service.streams.transaction import changing, viewing
from app.times import iso

VARIABLES = [{"name": "CaO"}, {"name": "feed", "role": "input"}, {"name": "draught", "role": "input"}]


class Plant:
    def __init__(self, database, name="plant", variables=VARIABLES, **settings):
        self.database, self.name = database, name
        declared = parse_settings({"variables": variables, **settings})
        with changing(database, name, declared) as stream:
            apply_settings(stream, declared, "test")

    def viewing(self):
        return viewing(self.database, self.name)

    def changing(self):
        return changing(self.database, self.name)

    def post(self, samples, restore=False):
        """`samples` has the values at each time, in milliseconds."""
        settings = catalog.settings_of(self.database, self.name)
        body = json.dumps({"samples": [{"time": iso(time), "values": values} for time, values in samples.items()]})
        read = reading.read(body.encode(), settings.expected, ReadOptions(), False, read_json)
        return storing.store(self.database, storing.Load(self.name, read, settings, False, restore), "test")[0]

    def patch(self, **changes):
        with self.changing() as stream:
            apply_settings(stream, patched(stream.settings, changes), "test")
