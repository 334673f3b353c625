import csv
import html
import re
from datetime import UTC, datetime, timedelta

import numpy as np
import pytest
from typer.testing import CliRunner

from app.cli import cli
from app.forecasting import METHODS
from app.forecasting.simulator import alumina_plant
from app.service.errors import Refusal

HOURS, START = 130, 110


def hour(number):
    return f"{datetime(2025, 3, 1, tzinfo=UTC) + timedelta(hours=number):%Y-%m-%dT%H:%M:%SZ}"


START_TIME = hour(START)


@pytest.fixture
def rows():
    plant = alumina_plant(HOURS, seed=1)
    names = ("CaO", "SiO2", "limestone_feed")
    return [{"time": hour(i)} | {name: plant[name][i] for name in names} for i in range(HOURS)]


@pytest.fixture
def backtest(tmp_path):
    """Run the command on these rows. Gives its result, with the rows of --output as `forecasts`."""

    def run(rows, *options, targets="CaO", start=START_TIME, exit_code=0):
        source, output = tmp_path / "plant.csv", tmp_path / "forecasts.csv"
        with source.open("w", newline="", encoding="utf-8") as file:
            writer = csv.DictWriter(file, list(rows[0]))
            writer.writeheader()
            writer.writerows(rows)
        words = ["backtest", source, "--targets", targets, "--horizon", 3, "--retrain-after", 8, "--output", output]
        words += ["--start", start, *options] if start else options
        result = CliRunner().invoke(cli, list(map(str, words)), catch_exceptions=False)
        assert result.exit_code == exit_code, result.output
        if not exit_code:
            result.forecasts = list(csv.DictReader(output.read_text(encoding="utf-8").splitlines()))
        return result

    return run


def issued(forecasts, until):
    return [
        (row["origin"], row["variable"], row["horizon"], row["value"], row["lower"], row["upper"])
        for row in forecasts
        if row["origin"] <= hour(until)
    ]


def test_output_has_every_horizon_from_the_start_and_each_later_assay_the_last_included(backtest, rows):
    rows[115]["CaO"] = ""
    forecasts = backtest(rows).forecasts
    assert ",".join(forecasts[0]) == "origin,variable,horizon,time,value,lower,upper,actual,status"
    assays = [str(row["CaO"]) for row in rows] + [""] * 3
    assert [(row["origin"], row["variable"], row["horizon"], row["time"], row["actual"]) for row in forecasts] == [
        (hour(origin), "CaO", str(step), hour(origin + step), assays[origin + step])
        for origin in range(START, HOURS)
        if origin != 115
        for step in (1, 2, 3)
    ]
    assert all(float(row["lower"]) < float(row["value"]) < float(row["upper"]) for row in forecasts)


@pytest.mark.parametrize("method", METHODS)
def test_forecasts_do_not_change_when_later_rows_do(backtest, rows, method):
    rows[119]["limestone_feed"] = rows[120]["limestone_feed"] = ""
    wild = [row | {"CaO": 3 * row["CaO"], "limestone_feed": 1} for row in rows[121:]]
    whole, cut, altered = (
        issued(backtest(version, "--method", method).forecasts, until=120)
        for version in (rows, rows[:121], rows[:121] + wild)
    )
    assert len(whole) == 11 * 3
    assert whole == cut == altered


def test_the_grid_is_inferred_from_rows_up_to_the_start_alone(backtest, rows):
    later = [rows[i % HOURS] | {"time": hour(HOURS + i / 2)} for i in range(200)]
    result = backtest(rows + later, "--retrain-after", 1000)
    assert "Inferred interval: PT1H" in result.stderr


def test_a_lab_delay_shows_that_many_slots_of_inputs_and_no_later_assay(backtest):
    tags = np.random.default_rng(0).normal(size=300).round(3)
    rows = [{"time": hour(i), "CaO": 11 + tag, "feed": tag} for i, tag in enumerate(tags)]

    def from_the_start(rows, delay):
        return issued(backtest(rows[:296], "--lab-delay", delay, start=hour(290)).forecasts, until=290)

    hidden = [row | {"CaO": 12} for row in rows[291:293]] + [row | {"CaO": 12, "feed": 1} for row in rows[293:]]
    assert from_the_start(rows, 2) == from_the_start(rows[:291] + hidden, 2) != from_the_start(rows, 0)


def test_the_printed_scores_are_those_of_the_forecasts_written(backtest, rows):
    result = backtest(rows)
    last = {row["time"]: row["CaO"] for row in rows}
    scored = [row for row in result.forecasts if row["actual"]]
    printed = [line.split() for line in result.stdout.splitlines() if line.startswith("CaO")]
    for cells, steps in zip(printed, ("1", "123"), strict=True):
        some = [row for row in scored if row["horizon"] in steps]
        error = np.mean([abs(float(row["value"]) - float(row["actual"])) for row in some])
        naive = np.mean([abs(last[row["origin"]] - float(row["actual"])) for row in some])
        assert (cells[2], cells[3], cells[-1]) == (str(len(some)), f"{error:.4g}", f"{1 - error / naive:+.1%}")


@pytest.mark.parametrize(
    ("gap", "targets", "is_shown"), [(2, "CaO,SiO2", True), (1, "CaO", False), (2, "CaO,SiO2,limestone_feed", False)]
)
def test_estimates_are_scored_only_where_tags_arrive_between_assays(backtest, rows, gap, targets, is_shown):
    for number, row in enumerate(rows):
        if number % gap:
            row["CaO"] = ""
    printed = backtest(rows, "--interval", "PT1H", targets=targets).stdout
    _, title, table = printed.partition("Estimate just before each assay")
    assert (bool(title), "CaO" in table, "SiO2" in table) == (is_shown, is_shown, False)


def test_shutdown_zeros_and_slips_are_named_and_left_out_of_the_scores(backtest, rows, tmp_path):
    for row in rows[115:117]:
        row["CaO"] = 0
    rows[124]["CaO"] *= 10
    result = backtest(rows, "--report", tmp_path / "report.html")
    spoiled = {hour(115), hour(116), hour(124)}
    scored = [row for row in result.forecasts if row["actual"] and not spoiled & {row["time"], row["origin"]}]
    errors = [abs(float(row["value"]) - float(row["actual"])) for row in scored]
    pooled = [line.split() for line in result.stdout.splitlines() if line.startswith("CaO")][1]
    assert pooled[2:4] == [str(len(errors)), f"{np.mean(errors):.4g}"]
    left_out = sum(bool(row["actual"]) for row in result.forecasts) - len(scored)
    for words in (
        f"(values: 3; forecasts for or from them: {left_out})",
        f"CaO: 2 zeros of a stopped plant, from {hour(115)} to {hour(116)}",
        f"CaO: 1 suspect value, at {hour(124)}",
    ):
        assert words in result.stdout
        assert words in (tmp_path / "report.html").read_text(encoding="utf-8")
    assert {row["status"] for row in result.forecasts if row["origin"] in spoiled} == {"degraded"}


def test_a_historians_repeats_are_named_and_left_out_of_the_scores(backtest, rows):
    for row in rows[116:123]:
        row["CaO"] = rows[115]["CaO"]
    result = backtest(rows)
    assert f"CaO: 7 repeats of the assay before, from {hour(116)} to {hour(122)}" in result.stdout
    assert next(line.split()[2] for line in result.stdout.splitlines() if line.startswith("CaO")) == str(19 - 8)


def test_the_status_is_stale_once_the_lab_is_four_gaps_late(backtest, rows):
    assert "stale" not in {row["status"] for row in backtest(rows, "--lab-delay", 3).forecasts}
    assert {row["status"] for row in backtest(rows, "--lab-delay", 4).forecasts} == {"stale"}


@pytest.mark.parametrize("names", [("CaO",), ("limestone_feed",), ("CaO", "SiO2", "limestone_feed")])
def test_a_sample_dated_long_after_the_rest_is_named_and_changes_nothing(backtest, rows, names):
    stray = dict.fromkeys(rows[0], "") | {"time": hour(9000)} | {name: rows[50][name] for name in names}
    result = backtest([*rows[:50], stray, *rows[50:]])
    assert result.forecasts == backtest(rows).forecasts
    assert f"{names[0]}: 1 value dated long after the rest, at {hour(9000)}" in result.stdout


def test_no_forecast_sees_a_tag_that_was_read_after_its_assay_was_sampled(backtest):
    tags = np.random.default_rng(0).normal(size=4 * 300).round(3)
    rows = [{"time": hour(i / 4), "CaO": "", "feed": tag} for i, tag in enumerate(tags)]
    for i in range(8, len(rows), 4):
        rows[i]["CaO"] = 11 + tags[i - 6 : i - 2].mean()  # of the slot before

    def from_290(rows, *options):
        return issued(backtest(rows, "--interval", "PT1H", *options, start=hour(285)).forecasts, until=290)

    altered = rows[: 4 * 290 + 1] + [row | {"feed": 2} for row in rows[4 * 290 + 1 :]]
    assert from_290(rows) == from_290(altered)
    assert from_290(rows, "--lab-delay", 1) != from_290(altered, "--lab-delay", 1)


def test_the_report_says_what_matters_in_a_plants_words(backtest, tmp_path):
    feed = np.random.default_rng(0).normal(40, 1, 304).round(3)
    rows = [{"time": hour(i), "CaO": 50 - feed[i], "limestone_feed": feed[i + 4]} for i in range(300)]
    backtest(rows, "--report", tmp_path / "report.html", start=hour(295))
    page = (tmp_path / "report.html").read_text(encoding="utf-8")
    assert "More limestone_feed goes with less CaO, about 4 h later." in page


def test_the_default_start_is_the_middle_of_the_file(backtest, rows):
    assert backtest(rows[:101], start=None).forecasts[0]["origin"] == hour(50)


def test_a_sample_mistyped_decades_back_changes_nothing_even_on_a_grid_of_seconds(backtest, rows):
    rows = [row | {"time": hour(i / 3600)} for i, row in enumerate(rows)]
    mistyped = rows[0] | {"time": "1975-03-01T00:00:00Z"}
    start = rows[START]["time"]
    assert backtest([mistyped, *rows], start=start).forecasts == backtest(rows, start=start).forecasts
    with pytest.raises(Refusal, match=r"from 1975.* make a grid of over"):
        backtest([mistyped, *rows], "--interval", "PT1S", start=mistyped["time"])


def test_a_target_with_too_few_assays_says_so_and_holds_no_other_back(backtest, rows):
    rows = [row | {"SiO2": ""} for row in rows[:-5]] + rows[-5:]
    result = backtest(rows, targets="CaO,SiO2")
    assert re.search(r"SiO2 needs \d+ more assays", result.stderr)
    assert {row["variable"] for row in result.forecasts} == {"CaO"}


def test_a_file_too_short_for_any_model_fails(backtest, rows):
    assert "more assays" in backtest(rows[:10], start=None, exit_code=1).stderr


def test_a_start_before_the_file_is_refused(backtest, rows):
    with pytest.raises(Refusal, match="before the first assay, at 2025-03-01T00:00:00Z"):
        backtest(rows, start=hour(-1))


@pytest.mark.parametrize(("name", "cause"), [("plant.csv", "overwrite"), ("absent/report.html", "no folder")])
def test_a_bad_destination_is_refused_before_the_replay(backtest, rows, tmp_path, name, cause):
    assert cause in backtest(rows, "--report", tmp_path / name, exit_code=2).stderr


def test_compare_scores_every_method_and_writes_the_chosen_one(backtest, rows):
    result = backtest(rows, "--compare", "--method", "wilks")
    assert {line.split()[1] for line in result.stdout.splitlines() if line.startswith("CaO")} == set(METHODS)
    assert "paper (GRS)" in result.stdout
    assert "paper-full (ORS)" in result.stdout
    assert result.forecasts == backtest(rows, "--method", "wilks").forecasts


def test_a_name_stays_text_in_the_terminal_the_output_and_the_offline_report(backtest, rows, tmp_path):
    name = "=[red]</script><img src=x>"
    report = tmp_path / "report.html"
    result = backtest([{"time": row["time"], name: row["CaO"]} for row in rows], "--report", report, targets=name)
    page = report.read_text(encoding="utf-8")
    body = page[page.rindex("<body>") :]
    assert name in result.stdout
    assert result.forecasts[0]["variable"] == f"'{name}"
    assert f"<h2>{html.escape(name)}</h2>" in body
    # Plotly's JSON spells < as \u003c, and Plotly would then read the tag.
    assert not re.search(r"(<|\\u003c)img", body)
    assert body.count("Plotly.newPlot") == 3
    assert not re.search(r"<script[^>]* src=|<link ", page[:500] + body)
