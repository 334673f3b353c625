"""What the dashboard's tests share."""

KILN = ["CaO", "limestone_feed"]


def chart_of(page):
    """The first chart's traces by name, and its layout."""
    page.locator(".main-svg").first.wait_for()
    drawn = page.locator(".chart").first.evaluate("chart => ({data: chart.data, layout: chart.layout})")
    return {trace.get("name"): trace for trace in drawn["data"]}, drawn["layout"]


def forecasts_of(stream, level):
    """From the origin of a lab that is on time, and on to the last slot that tags reach."""
    rows = stream.predict(level=level)
    later = stream.predict(level=level, **{"from": "now"})
    return rows + [row for row in later if row["horizon"] > len(rows) and row["value"] is not None]


def choose_file(page, name, text):
    page.set_input_files("input[type=file]", {"name": name, "mimeType": "text/csv", "buffer": text.encode()})
