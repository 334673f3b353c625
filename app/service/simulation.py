"""A simulated alumina plant that sends its samples through the service, as a real one would."""

from collections.abc import Callable

import numpy as np

from app.forecasting.simulator import ALUMINA_VARIABLES, alumina_plant
from app.labfiles import Reading, Series, UnderstoodJson
from app.service.assays import storing
from app.service.streams.settings import parse_settings
from app.service.training import attempts
from app.storage.database import Database
from app.times import now

LOADED_SLOTS = 700  # as one file, for the first models
REPLAYED_SLOTS = 60  # one at a time, so that there is a record
RETRAIN_AFTER = 36
SLIP_EVERY = 149  # slots between slipped decimal points in SiO2, so that there is a flag to see


class SimulatedPlant:
    def __init__(self, database: Database, stream: str, interval: str, seed: int) -> None:
        self.database, self.stream, self.seed = database, stream, seed
        self.settings = parse_settings(
            {"interval": interval, "timezone": "UTC", "retrain_after": RETRAIN_AFTER, "variables": ALUMINA_VARIABLES}
        )
        self._first_slot = self._present() - LOADED_SLOTS - REPLAYED_SLOTS + 1
        self._sent = 0
        self._values = alumina_plant(2 * LOADED_SLOTS, seed)

    def replay_history(self, advance: Callable[[int], None]) -> None:
        for count in (LOADED_SLOTS, *[1] * REPLAYED_SLOTS):
            self._send(count)
            attempts.train_if_due(self.database, self.stream)
            advance(1)

    def catch_up(self) -> None:
        while self._first_slot + self._sent <= self._present():
            self._send(1)

    def _present(self) -> int:
        """The newest slot whose sample has been taken."""
        return now() // self.settings.grid.interval

    def _send(self, count: int) -> None:
        rows = np.arange(self._sent, self._sent + count)
        if rows[-1] >= len(self._values["CaO"]):
            self._values = alumina_plant(2 * self._sent, self.seed)
        times, plain = self.settings.grid.times(self._first_slot + rows), np.zeros(count, np.int8)
        values = {name: simulated[rows] for name, simulated in self._values.items()}
        values["SiO2"] = np.where(rows % SLIP_EVERY, values["SiO2"], (100 * values["SiO2"]).round())
        series = {name: Series(times, each, plain, plain) for name, each in values.items()}
        as_posted = UnderstoodJson(format="json", samples=count, variables={name: name for name in series})
        reading = Reading(
            series, units={}, rejected=[], rejected_count=0, ignored=[], not_measured=0, understood=as_posted
        )
        storing.store(self.database, storing.Load(self.stream, reading, self.settings, not self._sent), "simulator")
        self._sent += count
