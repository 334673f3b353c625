"""Prometheus metrics. Requests are counted across processes; all else is read from the streams' rows."""

import os
from collections.abc import Callable, Iterator
from dataclasses import dataclass
from functools import cache

from prometheus_client import REGISTRY, CollectorRegistry, Counter, Gauge, Histogram, generate_latest
from prometheus_client.core import CounterMetricFamily, GaugeMetricFamily, Metric
from prometheus_client.multiprocess import MultiProcessCollector
from prometheus_client.registry import Collector

from app.service.forecasts.risk import highest_risk
from app.service.streams.health import STATUSES, assess
from app.service.streams.state import StreamState
from app.times import now

METHODS = {"GET", "HEAD", "POST", "PUT", "PATCH", "DELETE", "OPTIONS"}

_requests = Counter("assaycast_http_requests", "Requests answered.", ["method", "route", "status"])
_seconds = Histogram(
    "assaycast_http_request_seconds",
    "Time to answer.",
    ["method", "route"],
    buckets=(0.001, 0.005, 0.025, 0.1, 0.5, 2.5, 10, 60),
)
# Alerts read this. A counter cannot show the first error after a restart, nor tell an old one after a gap from a new.
_last_error = Gauge(
    "assaycast_http_last_error_timestamp_seconds",
    "When a request last got this 4xx or 5xx.",
    ["method", "route", "status"],
    multiprocess_mode="max",
)


@cache
def _series(method: str, route: str, status: int) -> tuple[Callable[[], None], Callable[[float], None]]:
    return _requests.labels(method, route, status).inc, _seconds.labels(method, route).observe


def count_request(method: str, route: str, status: int, seconds: float) -> None:
    method = method if method in METHODS else "other"
    count, observe = _series(method, route, status)
    count()
    observe(seconds)
    if status >= 400:
        _last_error.labels(method, route, status).set_to_current_time()


@dataclass(frozen=True, eq=False)
class _Streams(Collector):
    states: list[StreamState]
    database_away: bool

    def collect(self) -> Iterator[Metric]:
        def gauge(name: str, help: str, *labels: str) -> GaugeMetricFamily:
            return GaugeMetricFamily(f"assaycast_{name}", help, labels=["stream", *labels])

        status = gauge("stream_status", "1 for the stream's present status.", "status")
        trouble = gauge("trouble", "1 for each trouble in the stream's health.", "code", "variable")
        training = gauge("training_seconds", "How long the last training took.")
        failures = CounterMetricFamily("assaycast_training_failures", "Trainings that failed.", labels=["stream"])
        assay_age = gauge("assay_age_seconds", "Time since the origin.", "variable")
        model_age = gauge("model_age_seconds", "Time since the serving model was trained.", "variable")
        skill = gauge("live_skill", "1 − MAE / the last value's MAE, one step ahead; held out at first.", "variable")
        off_spec = gauge("off_spec_probability", "The highest p_off_spec over the slots that are not past.", "variable")

        moment = now()
        for state in self.states:
            name, health = state.name, assess(state, moment)
            for each in STATUSES:
                status.add_metric([name, each], float(each == health.verdict()[0]))
            for problem in health.troubles:
                trouble.add_metric([name, problem.code, problem.variable or ""], 1)
            failures.add_metric([name], state.schedule.failures)
            if state.schedule.training_seconds is not None:
                training.add_metric([name], state.schedule.training_seconds)
            for target, forecast in state.forecasts.items():
                risk = highest_risk(state, target, moment)
                for metric, value in (
                    (assay_age, None if forecast.origin is None else (moment - forecast.origin) / 1000),
                    (model_age, None if forecast.trained_at is None else (moment - forecast.trained_at) / 1000),
                    (skill, forecast.live_skill),
                    (off_spec, risk.p_off_spec if risk else None),
                ):
                    if value is not None:
                        metric.add_metric([name, target], value)

        yield GaugeMetricFamily("assaycast_database_up", "1 while the database answers.", not self.database_away)
        yield from (status, trouble, training, failures, assay_age, model_age, skill, off_spec)


def render(states: list[StreamState], database_away: bool) -> bytes:
    requests = REGISTRY
    if "PROMETHEUS_MULTIPROC_DIR" in os.environ:
        requests = CollectorRegistry()
        MultiProcessCollector(requests)  # type: ignore[no-untyped-call]
    return generate_latest(requests) + generate_latest(_Streams(states, database_away))
