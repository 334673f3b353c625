"""The Grafana dashboard, the alert rules and the MES page's examples, run against a real server."""

import json
import os
import re
import subprocess
import sys
import time
from datetime import UTC, datetime
from pathlib import Path
from urllib.parse import quote

import pytest
import yaml
from prometheus_client.parser import text_string_to_metric_families

from tests.harness import ADMIN_KEY, HOUR, Site, Stream, as_csv, hours_ago, ok, sample, simulated_samples, wait_for

ROOT = Path(__file__).parents[1]
GRAFANA = json.loads((ROOT / "integrations/grafana-dashboard.json").read_text())
ALERTS = yaml.safe_load((ROOT / "integrations/prometheus-alerts.yml").read_text())
RULES = [rule for group in ALERTS["groups"] for rule in group["rules"]]
MONITORING = (ROOT / "docs/monitoring.md").read_text(encoding="utf-8")

# Names that break a URL unless they are encoded.
STREAM, TARGET = "kiln #2 & mill", "CaO+MgO %"


@pytest.fixture(scope="module")
def plant(tmp_path_factory):
    """A server with a trained stream that has a live record, and one whose lab is late."""
    folder = tmp_path_factory.mktemp("integrations")
    with Site(f"sqlite:///{folder}/assaycast.db", folder) as site:
        client = site.serve()
        client.site = site
        stream = Stream(client, [{"name": TARGET, "spec_high": 12.1}], quote(STREAM))
        samples = [each | {"values": {TARGET: each["values"]["CaO"]}} for each in simulated_samples(300)]
        stream.post(*samples[:-10])
        wait_for(lambda: not stream.get()["training_due"])
        for each in samples[-10:]:
            stream.post(each)
        Stream(client, name="late").post(sample(51, CaO=11.0), sample(50, CaO=11.1))
        client.post(f"{stream.path}/assays", content="no samples")
        yield client


def grafana_queries():
    for variable in GRAFANA["templating"]["list"]:
        if variable["type"] == "query":
            yield pytest.param(variable["query"]["infinityQuery"], id=variable["name"])
    for panel in GRAFANA["panels"]:
        for target in panel["targets"]:
            yield pytest.param(target, id=f"{panel['title']}: {target['refId']}")


@pytest.mark.parametrize("query", list(grafana_queries()))
def test_each_grafana_query_finds_the_columns_that_it_selects(plant, query):
    chosen = {"stream": STREAM, "variable": TARGET, "horizon": "1"}
    assert set(chosen) <= {variable["name"] for variable in GRAFANA["templating"]["list"]}
    start, end = hours_ago(48), datetime.now(UTC) + 9 * HOUR
    values = {f"{name}:percentencode": quote(value, safe="") for name, value in chosen.items()}
    values |= {"__from": f"{start.timestamp() * 1000:.0f}", "__to": f"{end.timestamp() * 1000:.0f}"}
    rows = ok(plant.get(re.sub(r"\$\{(.*?)\}", lambda found: values[found[1]], query["url"])))

    assert rows
    fits = {
        "string": lambda cell: cell is None or isinstance(cell, str),
        "number": lambda cell: cell is None or isinstance(cell, int | float),
        "timestamp": lambda cell: start <= datetime.fromisoformat(cell) < end,
    }
    for column in query["columns"]:
        assert all(fits[column["type"]](row[column["selector"]]) for row in rows), column
        assert column["type"] != "number" or any(row[column["selector"]] is not None for row in rows), column


def test_each_line_of_a_grafana_chart_has_a_name_of_its_own():
    """Grafana would put each query's refId before its columns' names."""
    (chart,) = (panel for panel in GRAFANA["panels"] if len(panel["targets"]) > 1)
    lines = [column["text"] for query in chart["targets"] for column in query["columns"] if column["type"] == "number"]
    overrides = {each["matcher"]["options"]: each["properties"] for each in chart["fieldConfig"]["overrides"]}
    assert all({"id": "displayName", "value": line} in overrides[line] for line in lines)


@pytest.fixture(scope="module")
def metrics(plant):
    return list(text_string_to_metric_families(plant.get("/metrics").text))


@pytest.mark.parametrize("rule", RULES, ids=lambda rule: rule["alert"])
def test_each_alert_names_metrics_labels_and_codes_that_exist(metrics, rule):
    served = {each.name: set(each.labels) for family in metrics for each in family.samples} | {"up": {"job"}}
    selectors = re.findall(r'\b(assaycast_\w+|up)\b(?:\{((?:[^"}]|"[^"]*")*)\})?', rule["expr"])
    assert selectors
    routes = {each.labels.get("route") for family in metrics for each in family.samples}
    source = "".join(path.read_text(encoding="utf-8") for path in (ROOT / "app/service").rglob("*.py"))
    for name, matchers in selectors:
        assert name in served
        for label, value in re.findall(r'(\w+)[=!~]+"([^"]*)"', matchers):
            assert label in served[name]
            if label == "route":
                assert value in routes
            if label == "code":
                assert all(f'"{code}"' in source for code in value.split("|"))


def test_an_error_leaves_its_time_for_the_alerts(plant):
    before = time.time()
    plant.post("/streams/late/assays", content="no samples")
    series = r'^assaycast_http_last_error_timestamp_seconds\{method="POST",route="\S+/assays",status="422"\} (.*)'
    assert before <= float(re.search(series, plant.get("/metrics").text, re.MULTILINE)[1]) <= time.time()


def test_the_alerts_fire_when_they_should_under_promtool(program):
    command = [program("promtool"), "test", "rules", ROOT / "tests/prometheus-alerts.test.yml"]
    done = subprocess.run(command, capture_output=True, text=True, check=False)
    assert done.returncode == 0, done.stdout + done.stderr


def test_the_monitoring_page_lists_every_metric_and_alert(metrics):
    # The client library adds metrics of its own, such as when each counter was created.
    own = [family for family in metrics if re.fullmatch(r"assaycast_\w+(?<!_created)", family.name)]
    served = {family.name + "_total" * (family.type == "counter") for family in own}
    listed = set(re.findall(r"^\| `(assaycast\w+)`", MONITORING, re.MULTILINE | re.IGNORECASE))
    assert listed == served | {rule["alert"] for rule in RULES}


def as_shown(reply, shown):
    """The reply, cut down to the fields that the page shows. A forecast's numbers need only be near."""
    if isinstance(shown, dict):
        return {name: as_shown(reply[name], shown[name]) for name in shown}
    if isinstance(shown, list):
        return [as_shown(*pair) for pair in zip(reply, shown, strict=True)]
    return pytest.approx(reply, rel=0.03, abs=0.05) if isinstance(shown, float) else reply


def test_the_mes_pages_examples_give_the_replies_shown(plant, tmp_path):
    # The page's times are moved to the present, or every forecast would be stale.
    shift = hours_ago(0) - datetime(2026, 3, 1, 8, tzinfo=UTC)
    page = re.sub(
        r"2026-03-01T\d\d",
        lambda found: f"{datetime.fromisoformat(found[0]) + shift:%Y-%m-%dT%H}",
        (ROOT / "docs/mes.md").read_text(encoding="utf-8"),
    )
    blocks = re.findall(r"^```(\w+)\n(.*?)^```", page, re.MULTILINE | re.DOTALL)
    assert blocks
    history = simulated_samples(500, names=["CaO", "SiO2", "limestone_feed"], ending=1)
    (tmp_path / "history.csv").write_text(as_csv(history))
    key = plant.site.key(*re.search(r"\| `KEY` \| `(.*?)`", page)[1].split())
    environment = {
        "PATH": os.environ["PATH"],
        "URL": str(plant.base_url).rstrip("/"),
        "KEY": key,
        "ADMIN_KEY": ADMIN_KEY,
    }

    for (language, example), (_, shown) in zip(blocks[::2], blocks[1::2], strict=True):
        command = [{"sh": "sh", "python": sys.executable}[language], "-c", example]
        reply = subprocess.check_output(command, env=environment, cwd=tmp_path, text=True, timeout=60)
        assert as_shown(json.loads(reply), json.loads(shown)) == json.loads(shown), example
        wait_for(lambda: not ok(plant.get("/streams/returned-material"))["training_due"])
