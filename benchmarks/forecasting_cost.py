"""What training and forecasting cost beside AutoARIMA, LightGBM and Chronos-2, and how the cost grows.

    pip install '.[peers]'
    python benchmarks/forecasting_cost.py [training] [issuing] [history] [inputs]

The data is the simulated alumina plant: six targets and four process tags, hourly. Times are CPU seconds on one thread,
without imports or loading Chronos-2. `history` and `inputs` need no peers; they measure a worker's whole job on SQLite,
from reading to publishing, in a process of its own, and read its peak memory from Linux's /proc.
"""

import os

os.environ |= dict.fromkeys(["OMP_NUM_THREADS", "OPENBLAS_NUM_THREADS", "MKL_NUM_THREADS"], "1")

import re
import subprocess
import sys
import time
from collections.abc import Callable
from functools import partial
from multiprocessing import get_context
from pathlib import Path
from statistics import median
from tempfile import TemporaryDirectory

import numpy as np
import polars as pl

from app.forecasting import History, Model, Variable, forecast, train
from app.forecasting.history import Floats
from app.forecasting.simulator import FEEDS, OXIDES, alumina_plant
from app.service.training import attempts
from app.storage.database import Database

YEAR, HORIZON, RETRAIN_AFTER = 8760, 8, 24
TARGETS = [oxide.name for oxide in OXIDES]


def cpu_seconds(work: Callable[[], object], runs: int = 1) -> float:
    times = []
    for _ in range(runs):
        started = time.process_time()
        work()
        times.append(time.process_time() - started)
    return median(times)


def show(what: str, ratio: float, aim: str, detail: str) -> None:
    print(f"{what:52} {ratio:7.2f}×  (aim: {aim})  {detail}", flush=True)


def plant_history(hours: int) -> History:
    plant = alumina_plant(hours, seed=0)
    variables = tuple(Variable(name, is_target=name in TARGETS) for name in plant)
    return History(0, np.column_stack(list(plant.values())), variables, slots_per_day=24)


def train_all(history: History) -> list[Model]:
    return [train(history, target, HORIZON, "auto") for target in TARGETS]


def training() -> None:
    from lightgbm import LGBMRegressor
    from statsforecast.models import AutoARIMA

    def arima(history: History) -> None:
        for target in TARGETS:
            AutoARIMA().fit(history.column(target))

    def lightgbm(history: History) -> None:
        """Eight lags of every column, and a model of the change for each horizon: 100 trees on absolute loss."""
        origins = np.arange(7, len(history.values) - HORIZON)
        lags = np.hstack([history.values[origins - lag] for lag in range(8)])
        for assays in map(history.column, TARGETS):
            for step in range(1, HORIZON + 1):
                model = LGBMRegressor(objective="l1", n_estimators=100, n_jobs=1, verbose=-1)
                model.fit(lags, assays[origins + step] - assays[origins])

    def seconds(fit: Callable[[History], object]) -> float:
        fit(plant_history(100))  # Lazy imports and compilation are not training.
        return cpu_seconds(partial(fit, plant_history(YEAR)))

    ours = seconds(train_all)
    for name, fit in (("AutoARIMA", arima), ("LightGBM", lightgbm)):
        theirs = seconds(fit)
        show(f"Training on a year: {name} over assaycast", theirs / ours, "≥ 4", f"{theirs:.2f} s, {ours:.2f} s")


def issuing() -> None:
    import torch
    from chronos import Chronos2Pipeline

    torch.set_num_threads(1)
    # The models are at their oldest, when a forecast has the most errors to catch up on.
    history = plant_history(YEAR + RETRAIN_AFTER - 1)
    trained = train_all(history.until(YEAR - 1))
    ours = cpu_seconds(lambda: [forecast(model, history).interval(0.9) for model in trained], runs=51)

    context = {
        "target": history.select(TARGETS).values[-1024:].T,
        "past_covariates": {feed.name: history.column(feed.name)[-1024:] for feed in FEEDS},
    }

    def chronos(dtype: torch.dtype) -> float:
        pipeline = Chronos2Pipeline.from_pretrained("amazon/chronos-2", dtype=dtype)
        return cpu_seconds(lambda: pipeline.predict_quantiles([context], HORIZON, [0.05, 0.5, 0.95]), runs=3)

    # Which precision is quicker depends on the processor, and Chronos-2 gets the better one.
    theirs = min(map(chronos, (torch.float32, torch.bfloat16)))
    detail = f"{1000 * theirs:.0f} ms, {1000 * ours:.1f} ms"
    show("One set of forecasts: Chronos-2 over assaycast", theirs / ours, "≥ 100", detail)


def worker_job(url: str) -> tuple[float, float]:
    database = Database(url)
    seconds = cpu_seconds(partial(attempts.train_if_due, database, "plant"))
    with database.reading() as connection:
        published = connection.exec_driver_sql("SELECT count(*) FROM models").scalar()
    if published != len(TARGETS):
        raise RuntimeError(f"The job published {published} models, not {len(TARGETS)}.")
    kibibytes = re.findall(r"VmHWM:\s*(\d+)", Path("/proc/self/status").read_text())
    return seconds, int(kibibytes[0]) * 1024 / 1e6


def worker_cost(columns: dict[str, Floats]) -> tuple[float, float]:
    """The CPU seconds and peak megabytes of a new worker that trains on these hourly columns."""
    times = np.datetime64("2026-01-01T00", "ms") - np.arange(len(columns[TARGETS[0]]))[::-1] * np.timedelta64(1, "h")
    with TemporaryDirectory() as folder:
        file, url = Path(folder, "plant.csv"), f"sqlite:///{folder}/plant.db"
        pl.DataFrame({"time": times} | columns).write_csv(file, datetime_format="%Y-%m-%dT%H:%M:%SZ")
        command = [Path(sys.executable).with_name("assaycast"), "import", file, "--stream", "plant", "--create"]
        command += ["--targets", ",".join(TARGETS), "--interval", "PT1H", "--anchor", "00:00"]
        subprocess.run(command, env=os.environ | {"ASSAYCAST_DATABASE_URL": url}, check=True, stdout=subprocess.DEVNULL)
        with get_context("spawn").Pool(1) as process:
            return process.apply(worker_job, [url])


def history() -> None:
    decade = alumina_plant(10 * YEAR, seed=0)
    one, ten = worker_cost({name: values[-YEAR:] for name, values in decade.items()}), worker_cost(decade)
    show("Ten years of history over one: time", ten[0] / one[0], "≤ 1.5", f"{ten[0]:.2f} s, {one[0]:.2f} s")
    show("Ten years of history over one: peak memory", ten[1] / one[1], "≤ 1.5", f"{ten[1]:.0f} MB, {one[1]:.0f} MB")


def inputs() -> None:
    """The plant's own four tags, and then those of other simulated plants, which look alike and say nothing."""
    plants = [alumina_plant(YEAR, seed) for seed in range(200 // len(FEEDS))]
    tags = [(f"{feed.name}_{number}", plant[feed.name]) for number, plant in enumerate(plants) for feed in FEEDS]
    assays = {target: plants[0][target] for target in TARGETS}
    costs = {count: worker_cost(assays | dict(tags[:count])) for count in (25, 50, 100, 200)}
    for count in (50, 100, 200):
        more, fewer = costs[count][0], costs[count // 2][0]
        show(f"{count} inputs over {count // 2}: time", more / fewer, "≤ 2", f"{more:.2f} s, {fewer:.2f} s")
    show("A worker's peak memory with 200 inputs over 1 GB", costs[200][1] / 1000, "< 1", f"{costs[200][1]:.0f} MB")


if __name__ == "__main__":
    parts = {part.__name__: part for part in (training, issuing, history, inputs)}
    if unknown := set(sys.argv[1:]) - set(parts):
        sys.exit(f"There is no part named {unknown.pop()}. Choose from {', '.join(parts)}.")
    for name in sys.argv[1:] or parts:
        parts[name]()
