"""What the dashboard's tests share."""

KILN = ["CaO", "limestone_feed"]


def chart_of(page):
    """The first chart's traces by name, and its layout."""
    page.locator(".main-svg").first.wait_for()
    drawn = page.locator(".chart").first.evaluate("chart => ({data: chart.data, layout: chart.layout})")
    return {trace.get("name"): trace for trace in drawn["data"]}, drawn["layout"]


def choose_file(page, name, text):
    page.set_input_files("input[type=file]", {"name": name, "mimeType": "text/csv", "buffer": text.encode()})
