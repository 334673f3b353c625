"""Loading a file."""

from datetime import datetime

from playwright.sync_api import expect

from tests.dashboard.helpers import KILN, choose_file
from tests.harness import HOUR, Stream, as_csv, ok, sample, simulated_samples


def test_a_newcomer_gets_from_a_lab_file_to_forecasts(visit, plant):
    start, lines = datetime(2024, 5, 1), ["Datum;CaO [%];Kalk [t/h]"]
    for hour, each in enumerate(simulated_samples(200, names=KILN)):
        values = [str(value).replace(".", ",") for value in each["values"].values()]
        lines.append(";".join([f"{start + hour * HOUR:%d/%m/%Y %H:%M}", *values]))
    lines[7] = "01/05/2024 06:00;11,2x?;40,1"
    page = visit(view="upload")
    file = page.evaluate_handle(
        "text => { const drag = new DataTransfer(); drag.items.add(new File([text], 'labor.csv')); return drag }",
        "\n".join(lines),
    )
    page.locator(".drop").dispatch_event("drop", {"dataTransfer": file})
    expect(page.get_by_label("Date order")).to_have_attribute("aria-invalid", "true")
    page.get_by_label("Date order").select_option("day-first")
    expect(page.get_by_label("Time zone")).to_have_attribute("aria-invalid", "true")
    page.get_by_label("Time zone").press_sequentially("Europe/Berlin")
    page.keyboard.press("Enter")
    expect(page.get_by_role("rowheader", name="Row 8, CaO")).to_be_visible()
    page.get_by_label("Leave out what can’t be read").check()
    expect(page.get_by_text("1 May 2024 00:00 to 9 May 2024 07:00")).to_be_visible()
    page.get_by_label("Forecast Kalk").uncheck()
    page.get_by_label("Spec high of CaO").fill("12.1")
    assert plant.get("/streams/labor").status_code == 404

    page.get_by_role("button", name="Create the stream").click()
    expect(page.get_by_text("Held-out error (not live)")).to_be_visible()
    declared = ok(plant.get("/streams/labor"))
    assert declared["timezone"] == "Europe/Berlin"
    assert [(each["role"], each["spec_high"]) for each in declared["variables"]] == [("target", 12.1), ("input", None)]
    page.get_by_role("link", name="Models").click()
    expect(page.get_by_role("cell", name="held out")).to_have_count(8)


def test_a_file_is_added_to_a_stream_only_once_it_is_confirmed(visit, plant):
    stream = Stream(plant)
    stream.post(sample(2, CaO=11.0))
    page = visit(stream=stream.name, view="upload")
    choose_file(page, "week.csv", as_csv([sample(2, CaO=11.5), sample(1, CaO=11.6)]))
    expect(page.get_by_text("Exists: 1 new, 1 corrected, 0 unchanged")).to_be_visible()
    assert [row["value"] for row in stream.get("assays")] == [11.0]
    page.get_by_role("button", name="Store 2 values").click()
    expect(page.locator(".last .value")).to_have_text("11.6")
    assert [row["value"] for row in stream.get("assays")] == [11.5, 11.6]


def test_a_new_stream_needs_a_target_and_limits_that_are_in_order(visit, plant):
    page = visit(view="upload")
    choose_file(page, "in-order.csv", as_csv(simulated_samples(5, names=KILN)))
    create = page.get_by_role("button", name="Create the stream")
    page.get_by_label("Forecast every column").uncheck()
    expect(page.get_by_text("Tick at least one column")).to_be_visible()
    expect(create).to_be_disabled()
    page.get_by_label("Forecast CaO").check()
    page.get_by_label("Spec low of CaO").press_sequentially("10.5")
    page.get_by_label("Spec high of CaO").press_sequentially("1.5")
    create.click()
    expect(page.get_by_label("Spec high of CaO")).to_be_focused()
    assert plant.get("/streams/in-order").status_code == 404

    page.keyboard.press("ControlOrMeta+a")
    page.keyboard.type("12")
    create.click()
    expect(page.get_by_role("heading", name="in-order")).to_be_visible()
    target = ok(plant.get("/streams/in-order"))["variables"][0]
    assert (target["spec_low"], target["spec_high"]) == (10.5, 12)
