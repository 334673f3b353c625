"""Simulated series: the Ikeda map, and the blending stage of an alumina plant. None of it is plant data."""

import cmath
from dataclasses import dataclass
from typing import Literal, NotRequired, TypedDict

import numpy as np

from app.forecasting.history import Floats

# Steps thrown away at the start, so that a series does not show where it began.
RUN_IN = 200


def ikeda(n: int, seed: int) -> Floats:
    """`n` points (Re z, Im z) on the attractor of z' = 1 + 0.9 z exp(0.4i − 6i / (1 + |z|²))."""
    # The map also has a stable fixed point. Starts this close to zero lead to the chaotic attractor.
    orbit = [complex(*np.random.default_rng(seed).uniform(-0.1, 0.1, 2))]
    for _ in range(RUN_IN + n - 1):
        z = orbit[-1]
        orbit.append(1 + 0.9 * z * cmath.exp(0.4j - 6j / (1 + abs(z) ** 2)))
    points = np.array(orbit[RUN_IN:])
    return np.column_stack([points.real, points.imag])


@dataclass(frozen=True)
class Feed:
    """A flow into the mills, which shows in the assays `dead_time` hours later."""

    name: str
    unit: str
    mean: float
    swing: float
    dead_time: int


@dataclass(frozen=True)
class Oxide:
    """An assay in percent. `gains` says how far one swing of each feed, in the order of `FEEDS`, moves it."""

    name: str
    mean: float
    gains: tuple[float, ...]
    drift: float
    lab_noise: float
    decimals: int
    spec: tuple[float, float]


FEEDS = (
    Feed("limestone_feed", "t/h", mean=42.0, swing=2.5, dead_time=4),
    Feed("bauxite_feed", "t/h", mean=118.0, swing=5.0, dead_time=6),
    Feed("soda_liquor_flow", "m³/h", mean=86.0, swing=4.0, dead_time=3),
    Feed("red_mud_flow", "m³/h", mean=31.0, swing=3.0, dead_time=5),
)
OXIDES = (
    Oxide("CaO", 11.2, (0.42, -0.16, 0.0, 0.0), drift=0.12, lab_noise=0.05, decimals=2, spec=(10.3, 12.1)),
    Oxide("Na2O", 17.6, (0.0, -0.18, 0.55, 0.0), drift=0.15, lab_noise=0.07, decimals=2, spec=(16.4, 18.8)),
    Oxide("SiO2", 8.4, (0.0, 0.20, 0.0, 0.22), drift=0.09, lab_noise=0.04, decimals=2, spec=(7.75, 9.05)),
    Oxide("Fe2O3", 5.3, (-0.06, 0.0, 0.0, 0.24), drift=0.07, lab_noise=0.03, decimals=2, spec=(4.75, 5.85)),
    Oxide("Al2O3", 27.1, (-0.28, 0.66, 0.0, 0.0), drift=0.20, lab_noise=0.09, decimals=2, spec=(25.6, 28.6)),
    Oxide("H2O", 38.5, (0.0, -0.35, 0.70, 0.40), drift=0.25, lab_noise=0.14, decimals=1, spec=(36.6, 40.4)),
)


class VariableSettings(TypedDict):
    """A variable as the JSON of a stream's settings declares it."""

    name: str
    unit: str
    role: Literal["target", "input"]
    min: float
    max: float
    spec_low: NotRequired[float]
    spec_high: NotRequired[float]


ALUMINA_VARIABLES = [
    *(
        VariableSettings(
            name=oxide.name,
            unit="%",
            role="target",
            min=0.0,
            max=100.0,
            spec_low=oxide.spec[0],
            spec_high=oxide.spec[1],
        )
        for oxide in OXIDES
    ),
    *(VariableSettings(name=feed.name, unit=feed.unit, role="input", min=0.0, max=3 * feed.mean) for feed in FEEDS),
]


def alumina_plant(hours: int, seed: int) -> dict[str, Floats]:
    """Hourly values of each of `ALUMINA_VARIABLES`. A longer run with the same seed starts with the shorter one.

    The feeds wander, and reach the sampling point through a dead time and a stirred tank. The ore drifts unmeasured
    over days, and the lab adds its noise and rounds.
    """
    steps = RUN_IN + hours
    # A generator for each source of chance, so that the length of one run does not shift the draws of the next.
    feeding, metering, ore, lab = np.random.default_rng(seed).spawn(4)
    swings = _wander(feeding.standard_normal((steps, len(FEEDS))), memory=0.85)
    swings = 1.15 * _stir(swings, memory=0.35)
    arriving = np.column_stack([np.pad(swings[:, j], (feed.dead_time, 0))[:steps] for j, feed in enumerate(FEEDS)])
    blended = _stir(arriving, memory=0.45)
    drifts = _wander(ore.standard_normal((steps, len(OXIDES))), memory=0.99)
    lab_errors = lab.standard_normal((steps, len(OXIDES)))
    readings = swings + 0.05 * metering.standard_normal(swings.shape)

    plant = {}
    for j, oxide in enumerate(OXIDES):
        content = oxide.mean + (blended * oxide.gains).sum(axis=1) + oxide.drift * drifts[:, j]
        plant[oxide.name] = np.round(content + oxide.lab_noise * lab_errors[:, j], oxide.decimals)
    for j, feed in enumerate(FEEDS):
        plant[feed.name] = np.round(feed.mean + feed.swing * readings[:, j], 1)
    return {name: series[RUN_IN:] for name, series in plant.items()}


def _stir(inflow: Floats, memory: float) -> Floats:
    """The outflow of a stirred tank that keeps the share `memory` of its content from each hour to the next."""
    outflow = (1 - memory) * inflow
    for hour in range(1, len(outflow)):
        outflow[hour] += memory * outflow[hour - 1]
    return outflow


def _wander(shocks: Floats, memory: float) -> Floats:
    """A first-order autoregression with unit variance."""
    wandering: Floats = _stir(shocks, memory) * np.sqrt((1 + memory) / (1 - memory))
    return wandering
