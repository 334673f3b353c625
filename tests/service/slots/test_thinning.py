import random
from contextlib import closing

import polars as pl
import pytest

from app.service.admin import upkeep
from app.service.assays import listing
from app.service.replies import rows_of
from app.service.slots import thinning
from app.service.streams import exclusions
from app.storage.schema import open_database
from app.times import DAY, FAR_FUTURE, FAR_PAST, HOUR, MINUTE, iso, now
from tests.harness import wait_for
from tests.service.plant import Plant
from tests.service.slots.twin import assert_summaries_are_true, stored_summaries

OLD = (now() - 30 * DAY) // DAY * DAY
RECENT = OLD + 28 * DAY


def every_five_minutes(first_slot_time, hours):
    chance = random.Random(first_slot_time)
    times = range(first_slot_time - 30 * MINUTE, first_slot_time - 30 * MINUTE + hours * HOUR, 5 * MINUTE)
    return {time: {"CaO": chance.gauss(11, 1), "feed": chance.gauss(50, 1)} for time in times}


SAMPLES = every_five_minutes(OLD, 4) | every_five_minutes(RECENT, 2) | {OLD + MINUTE: {"feed": 99999}}


@pytest.fixture
def plant(database):
    plant = Plant(database)
    plant.post(SAMPLES)
    return plant


def thin(plant):
    list(thinning.steps(plant.database, keep_days=7))


def summaries(plant):
    with plant.viewing() as stream:
        assert_summaries_are_true(stream)
        return [stored_summaries(stream, "feed", excluded) for excluded in ([], stream.excluded)]


def versions(plant, name="feed"):
    with plant.viewing() as stream:
        return rows_of(pl.concat(listing.every_version(stream, name, FAR_PAST, FAR_FUTURE, 1000)), listing.AssayVersion)


def test_old_slots_of_a_tag_become_one_value_each_and_no_summary_changes(plant):
    before, assays, readings = summaries(plant), versions(plant, "CaO"), versions(plant)
    thin(plant)
    assert (summaries(plant), versions(plant, "CaO"), versions(plant)[4:]) == (before, assays, readings[-24:])
    assert [(each.time, each.value, each.sender) for each in versions(plant)[:4]] == [
        (iso(slot * HOUR), value, "thinning") for slot, value in before[0][:4]
    ]
    with plant.viewing() as stream:
        assert stream.revision == 2


def test_nothing_is_thinned_unless_a_worker_has_the_setting(site, plant):
    readings = versions(plant)
    site.start("worker")
    with plant.changing() as stream:
        exclusions.add(stream, 0, 1, None, "test")  # asks for a training, which comes after any upkeep

    def has_trained():
        with plant.viewing() as stream:
            return not stream.schedule.waiting

    wait_for(has_trained)
    assert versions(plant) == readings
    site.__exit__()
    site.start("worker", ASSAYCAST_KEEP_TAGS_DAYS="7")
    wait_for(lambda: len(versions(plant)) == 4 + 24)


def test_a_slot_that_an_exclusion_cuts_keeps_its_readings(plant):
    with plant.changing() as stream:
        exclusions.add(stream, OLD + HOUR, OLD + 10 * HOUR, None, "test")
    before = summaries(plant)
    thin(plant)
    assert (summaries(plant), len(versions(plant))) == (before, 3 + 12 + 24)


def test_a_repeated_upload_changes_nothing_unless_it_restores(plant):
    before = summaries(plant)
    thin(plant)
    thinned, receipt = versions(plant), plant.post(SAMPLES)
    superseded = [flag for flag in receipt.flagged if flag.code == "superseded"]
    assert (receipt.stored, receipt.corrected, len(superseded), versions(plant)) == (0, 0, 49, thinned)
    assert plant.post({OLD - DAY: {"feed": 1}, OLD - DAY + 1: {"feed": 2}}).stored == 2  # a slot that had nothing

    without_slot_times = {time: values for time, values in SAMPLES.items() if time != OLD}
    plant.post(without_slot_times, restore=True)
    assert [each.withdrawn for each in versions(plant) if each.time == iso(OLD)] == [False, True]
    plant.post(SAMPLES, restore=True)
    assert dict(summaries(plant)[0][1:]) == pytest.approx(dict(before[0]))
    thin(plant)
    assert len(versions(plant)) == 1 + 4 + 24


def test_another_grid_is_built_from_the_values_that_are_left(plant):
    thin(plant)
    hourly = summaries(plant)
    plant.patch(interval="PT15M")
    assert summaries(plant)[0][:4] == [(4 * slot, value) for slot, value in hourly[0][:4]]
    plant.patch(interval="PT1H")
    assert summaries(plant) == hourly


def test_a_backup_holds_what_is_left(plant, tmp_path):
    thin(plant)
    upkeep.backup(plant.database, tmp_path / "backup.db", lambda _: None)
    before = summaries(plant), versions(plant)
    with closing(open_database(f"sqlite:///{tmp_path}/restored.db")) as plant.database:
        upkeep.restore(plant.database, tmp_path / "backup.db", lambda _: None)
        assert (summaries(plant), versions(plant), plant.post(SAMPLES).stored) == (*before, 0)
