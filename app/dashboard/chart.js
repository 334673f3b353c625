// A target's chart: assays, past forecasts, the forecast with its band, and the spec limits.
//
// Time is a plain number here, with labels from the plant's clock. Plotly's dates know no time zone, and would fold
// the line back on itself when the clocks change.

import { chance } from "./numbers.js";
import { look, plot } from "./plot.js";

const MOST_MARKERS = 100;
const MOST_LABELS = 3;

export const flagOf = (assay) => assay.flag ?? (assay.quality === "good" ? null : `marked ${assay.quality}`);

/** An assay that only looks suspect still counts as the last one. */
export function flagOfLast(assays, [{ last_value: last }]) {
  const assay = assays.findLast((each) => each.value === last);
  return assay && flagOf(assay);
}

export const sideOf = (value, { spec_low: low, spec_high: high }) =>
  low != null && value < low ? "below" : high != null && value > high ? "above" : null;

const timeOf = (row) => Date.parse(row.time);
const valueOf = (row) => row.value;

export function drawForecast(element, { period, assays, record, forecasts, variable, clock, write }) {
  const { ink, muted, accent, band, beyond, caution, alarm, em } = look();
  const [flagged, sound] = [assays.filter(flagOf), assays.filter((assay) => !flagOf(assay))];
  const { origin, last_value: last, model } = forecasts[0];
  const start = { time: origin, value: last, lower: last, upper: last };
  const ahead = model == null ? [] : forecasts;
  const course = flagOfLast(assays, forecasts) ? ahead : [start, ...ahead];
  const banded = course.filter((row) => row.lower != null);
  const past = record.filter((row) => timeOf(row) <= timeOf(start));

  // A flagged value may be ten times too large. It is pinned to the edge, so that it does not flatten the rest.
  const bounds = banded.flatMap((row) => [row.lower, row.upper]);
  const values = [...[...sound, ...past, ...ahead].map(valueOf), ...bounds];
  const [bottom, top] = rangeOf(values.length ? values : [last], variable);
  const inset = 0.05 * (top - bottom);
  const pinned = (row) => Math.min(Math.max(row.value, bottom + inset), top - inset);

  const trace = (name, rows, style, tell, y = valueOf) => ({
    name,
    x: rows.map((row) => row && timeOf(row)),
    y: rows.map((row) => row && y(row)),
    ...(tell
      ? { hoverinfo: "text", hovertext: rows.map((row) => row && `${clock.full(row.time)}<br>${tell(row)}`) }
      : { hoverinfo: "skip" }),
    ...style,
  });
  const line = (color, width, dash) => ({ mode: "lines", line: { color, width: width * em, dash } });
  const dots = (color, size, symbol) => ({ mode: "markers", marker: { color, size: size * em, symbol } });
  const tellAssay = (row) => `Assay <b>${{ "<": "&lt;", ">": "&gt;" }[row.qualifier] ?? ""}${row.value}</b>`;
  const tellForecast = (row) =>
    `Forecast <b>${write(row.value)}</b>` +
    (row.lower == null ? "" : ` (${write(row.lower)} to ${write(row.upper)})`) +
    (row.p_off_spec == null ? "" : `<br>Off-spec risk ${chance(row.p_off_spec).replace("<", "&lt;")}`);
  const dotted = { mode: sound.length > MOST_MARKERS ? "lines" : "lines+markers" };
  const traces = [
    trace("lower", banded, line(band, 0), null, (row) => row.lower),
    trace("upper", banded, { ...line(band, 0), fill: "tonexty", fillcolor: band }, null, (row) => row.upper),
    trace("past", withGaps(past), line(accent, 0.09, "dot"), tellForecast),
    trace("assays", withGaps(sound), { ...line(ink, 0.08), ...dots(ink, 0.26), ...dotted }, tellAssay),
    trace("course", course, line(accent, 0.16)),
    trace("forecast", ahead, dots(accent, ahead.length > 24 ? 0.1 : 0.32), tellForecast),
    trace(
      "outside",
      sound.filter((row) => sideOf(row.value, variable)),
      dots(alarm, 0.45, "square"),
    ),
    trace("flagged", flagged, dots(caution, 0.7, "x"), (row) => `${tellAssay(row)}, ${flagOf(row)}`, pinned),
  ];

  const [shapes, annotations] = [[], []];
  const label = (text, place) => annotations.push({ text, showarrow: false, font: { size: 0.72 * em }, ...place });
  for (const [limit, edge, yanchor] of [
    [variable.spec_low, bottom, "top"],
    [variable.spec_high, top, "bottom"],
  ]) {
    if (limit == null || limit < bottom || limit > top) continue;
    const across = { xref: "paper", x0: 0, x1: 1, y0: limit, layer: "below" };
    shapes.push({ ...across, type: "rect", y1: edge, fillcolor: beyond, line: { width: 0 } });
    shapes.push({
      ...across,
      type: "line",
      y1: limit,
      name: "spec",
      line: { color: muted, width: 0.07 * em, dash: `${0.3 * em}px,${0.2 * em}px` },
    });
    label(`spec ${limit}`, { xref: "paper", x: 0, xanchor: "left", y: limit, yanchor });
  }
  for (const row of flagged.length <= MOST_LABELS ? flagged : []) {
    const font = { size: 0.75 * em, color: caution };
    label(`${row.value} ${flagOf(row)}`, {
      x: timeOf(row),
      y: pinned(row),
      font,
      ...beside(timeOf(row), period, em),
    });
  }
  const upright = (x, style) =>
    shapes.push({ type: "line", x0: x, x1: x, yref: "paper", y0: 0, y1: 1, layer: "below", line: style });
  upright(timeOf(start), { color: muted, width: 0.5 });
  // Once the lab is behind, part of the forecast is about the past.
  const now = timeOf(start) + Math.floor((Date.now() - timeOf(start)) / clock.interval) * clock.interval;
  if (now > timeOf(start) + clock.interval && now < period.to) {
    upright(now, { color: muted, width: 0.08 * em });
    label("now", { x: now, xanchor: "left", yref: "paper", y: 0, yanchor: "bottom" });
  }

  const ticks = clock.ticks(period.from, period.to, element.clientWidth / (5.5 * em));
  return plot(element, traces, {
    xaxis: {
      range: [period.from, period.to],
      tickvals: ticks.map((tick) => tick.time),
      ticktext: ticks.map((tick) => tick.lines.join("<br>")),
    },
    yaxis: { range: [bottom, top] },
    margin: { l: Math.max(2.4, 0.46 * Math.max(write(top).length, write(bottom).length) + 0.4) * em },
    shapes,
    annotations,
  });
}

const beside = (time, { from, to }, em) =>
  time > (from + to) / 2 ? { xanchor: "right", xshift: -0.5 * em } : { xanchor: "left", xshift: 0.5 * em };

/** Room for the values, and for each spec limit that is near enough not to flatten them. */
function rangeOf(values, { spec_low: low, spec_high: high }) {
  const [least, most] = [Math.min, Math.max].map((pick) => values.reduce((a, b) => pick(a, b)));
  const spread = most - least || Math.abs(most) / 10 || 1;
  const near = [low, high].filter((limit) => limit != null && limit > least - 5 * spread && limit < most + 5 * spread);
  const [bottom, top] = [Math.min(least, ...near), Math.max(most, ...near)];
  const margin = 0.13 * (top - bottom || spread);
  return [bottom - margin, top + margin];
}

/** Breaks the line wherever rows are much further apart than usual, since nothing is known in between. */
function withGaps(rows) {
  const gaps = rows.slice(1).map((row, place) => timeOf(row) - timeOf(rows[place]));
  const usual = [...gaps].sort((a, b) => a - b)[gaps.length >> 1];
  return rows.flatMap((row, place) => (gaps[place] > 4 * usual ? [row, null] : [row]));
}
