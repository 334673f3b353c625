// A target's chart: assays, past forecasts, the forecast with its band, and the spec limits.
//
// Time is a plain number here, with labels from the plant's clock. Plotly's dates know no time zone, and would fold
// the line back on itself when the clocks change.

import { chance, percent } from "../format/numbers.js";
import { flagOf, isOutside, limitsOf } from "../plant/assays.js";
import { timeOf } from "../plant/forecasts.js";

/** @import { Assay, Forecast, LastAssay, PastForecast } from "../api/types.js" */
/** @import { Writer } from "../format/numbers.js" */
/** @import { PlantClock } from "../format/times.js" */
/** @import { Spec } from "../plant/assays.js" */
/** @import { Period } from "../plant/stream.js" */
/** @import { Figure, Look } from "./chart.js" */
/** @import { Settings } from "./plotly.js" */

/**
 * @typedef {object} Subject
 * @property {Period} period
 * @property {Assay[]} assays
 * @property {PastForecast[]} record
 * @property {LastAssay & {flag: string | null}} last
 * @property {Forecast[]} forecasts
 * @property {string | null} now
 * @property {Spec} spec
 * @property {PlantClock} clock
 * @property {Writer} write
 *
 * @typedef {{x: number, y: number | null, tooltip?: string}} Point
 * @typedef {"value" | "lower" | "upper"} Column
 * @typedef {{bottom: number, top: number}} Range
 * @typedef {{shapes: Settings[], annotations: Settings[]}} Marks
 */

const RECORDED_LEVEL = 0.9; // the record holds no other bounds, whichever band is chosen
const MOST_MARKERS = 100;
const MOST_LABELS = 3;
const MOST_PERIODS_LATE = 3;

/** @type {(subject: Subject, look: Look) => Figure} */
export function forecastFigure(subject, look) {
  const { spec, clock, last } = subject;
  const period = inView(subject);
  const { ink, accent, band, caution, alarm, em, width } = look;
  const { sound, outside, flagged, past, ahead, course, lower, upper, present } = pointsOf(subject);

  const values = [sound, past, ahead, lower, upper, ...Object.values(present)].flat().flatMap((point) => point.y ?? []);
  const range = rangeOf(values.length ? values : [last.value], spec);
  // A flagged value may be ten times too large. It is pinned to the edge, so that it does not flatten the rest.
  const pinned = flagged.map((point) => ({ ...point, y: pin(point.y, range) }));

  /** @type {(color: string, width: number, dash?: string) => Settings} */
  const line = (color, width, dash) => ({ mode: "lines", line: { color, width: width * em, dash } });
  /** @type {(color: string, size: number, symbol?: string) => Settings} */
  const dots = (color, size, symbol) => ({ mode: "markers", marker: { color, size: size * em, symbol } });
  const assayMode = sound.length > MOST_MARKERS ? "lines" : "lines+markers";
  const traces = [
    trace("lower", lower, line(band, 0)),
    trace("upper", upper, { ...line(band, 0), fill: "tonexty", fillcolor: band }),
    trace("present lower", present.lower, line(band, 0)),
    trace("present upper", present.upper, { ...line(band, 0), fill: "tonexty", fillcolor: band }),
    trace("present band", present.bar, line(accent, 0.12)),
    trace("past", withGaps(past), line(accent, 0.09, "dot")),
    trace("assays", withGaps(sound), { ...line(ink, 0.08), ...dots(ink, 0.26), mode: assayMode }),
    trace("course", course, line(accent, 0.16)),
    trace("present course", present.course, line(accent, 0.16)),
    trace("forecast", ahead, dots(accent, ahead.length > 24 ? 0.1 : 0.32)),
    trace("outside", outside, dots(alarm, 0.45, "square")),
    trace("flagged", pinned, dots(caution, 0.7, "x")),
  ];

  const marks = [specMarks(spec, range, look), flagMarks(pinned, period, look), timeMarks(subject, look)];
  const ticks = clock.ticks(period.from, period.to, width / (5.5 * em));
  return {
    traces,
    xaxis: {
      range: [period.from, period.to],
      tickvals: ticks.map((tick) => tick.time),
      ticktext: ticks.map((tick) => tick.lines.join("<br>")),
    },
    yaxis: { range: [range.bottom, range.top] },
    shapes: marks.flatMap((each) => each.shapes),
    annotations: marks.flatMap((each) => each.annotations),
  };
}

/**
 * A lab that is later than several periods drops out of view, or the present would be too narrow to read.
 * @type {(subject: Subject) => Period}
 */
function inView({ period, last, now }) {
  const [length, present] = [timeOf(last) - period.from, timeOf({ time: now })];
  const isFarBehind = present < period.to && present - timeOf(last) > MOST_PERIODS_LATE * length;
  return isFarBehind ? { from: present - length / 2, to: period.to } : period;
}

/**
 * The points of each trace.
 * @param {Subject} subject
 */
function pointsOf({ assays, record, last, forecasts, spec, clock, write }) {
  /** @type {(assay: Assay) => Point & {y: number}} */
  function assayPoint(assay) {
    const flag = flagOf(assay);
    const reported = `<b>${escaped(assay.qualifier ?? "")}${assay.value}</b>${flag ? `, ${flag}` : ""}`;
    return { x: timeOf(assay), y: assay.value, tooltip: `${clock.full(assay.time)}<br>Assay ${reported}` };
  }

  /** @type {(row: Forecast | PastForecast) => Point} */
  function forecastPoint(row) {
    const band = "level" in row ? `${percent(row.level)} band` : `${percent(RECORDED_LEVEL)} band, as recorded`;
    const lines = [clock.full(timeOf(row)), `Forecast <b>${write(row.value)}</b>`];
    if (row.lower != null) lines.push(`${band}: ${write(row.lower)} to ${write(row.upper)}`);
    if (row.p_off_spec != null) lines.push(`Off-spec risk ${escaped(chance(row.p_off_spec))}`);
    return { x: timeOf(row), y: row.value, tooltip: lines.join("<br>") };
  }

  const modelled = forecasts.filter((row) => row.model != null);
  // When the lab is later than the horizon, the forecasts from the present on stand apart from those of its assay.
  const joined = modelled.filter((row, place) => row.horizon === place + 1);
  const apart = modelled.slice(joined.length);
  /** @type {(rows: Forecast[], column: Column) => Point[]} */
  const along = (rows, column) =>
    rows.flatMap((row) => (row[column] == null ? [] : { x: timeOf(row), y: row[column] }));
  const start = last.flag ? [] : [{ x: timeOf(last), y: last.value }];
  /** @type {(column: Column) => Point[]} */
  const fromLastAssay = (column) => [...start, ...along(joined, column)];
  const sound = assays.filter((assay) => !flagOf(assay)).map(assayPoint);
  return {
    sound,
    outside: sound.filter((point) => isOutside(point.y, spec)).map(({ x, y }) => ({ x, y })),
    flagged: assays.filter(flagOf).map((assay) => ({ ...assayPoint(assay), label: `${assay.value} ${flagOf(assay)}` })),
    past: record.filter((row) => timeOf(row) <= timeOf(last) + clock.interval / 2).map(forecastPoint),
    ahead: modelled.map(forecastPoint),
    course: fromLastAssay("value"),
    lower: fromLastAssay("lower"),
    upper: fromLastAssay("upper"),
    present: {
      course: along(apart, "value"),
      lower: along(apart, "lower"),
      upper: along(apart, "upper"),
      // On a fine grid their band is too short to see, so the first is drawn as a bar too.
      bar: [...along(apart.slice(0, 1), "lower"), ...along(apart.slice(0, 1), "upper")],
    },
  };
}

/** @type {(text: string) => string} */
const escaped = (text) => text.replace("<", "&lt;").replace(">", "&gt;");

/**
 * A null breaks the line.
 * @type {(name: string, points: (Point | null)[], style: Settings) => Settings}
 */
function trace(name, points, style) {
  const hovertext = points.map((point) => point?.tooltip ?? null);
  return {
    name,
    x: points.map((point) => point?.x ?? null),
    y: points.map((point) => point?.y ?? null),
    ...(hovertext.some(Boolean) ? { hoverinfo: "text", hovertext } : { hoverinfo: "skip" }),
    ...style,
  };
}

/**
 * Breaks the line wherever points are much further apart than usual, since nothing is known in between.
 * @type {(points: Point[]) => (Point | null)[]}
 */
function withGaps(points) {
  const gaps = points.map((point, place) => (points[place + 1] ?? point).x - point.x).slice(0, -1);
  const usual = gaps.toSorted((a, b) => a - b)[Math.floor(gaps.length / 2)] ?? 0;
  return points.flatMap((point, place) => ((gaps[place] ?? 0) > 4 * usual ? [point, null] : [point]));
}

/**
 * Room for the values, and for each spec limit that is near enough not to flatten them.
 * @type {(values: number[], spec: Spec) => Range}
 */
function rangeOf(values, spec) {
  const least = values.reduce((a, b) => Math.min(a, b));
  const most = values.reduce((a, b) => Math.max(a, b));
  const spread = most - least || Math.abs(most) / 10 || 1;
  const near = limitsOf(spec).filter((limit) => limit > least - 5 * spread && limit < most + 5 * spread);
  const [bottom, top] = [Math.min(least, ...near), Math.max(most, ...near)];
  const margin = 0.13 * (top - bottom || spread);
  return { bottom: bottom - margin, top: top + margin };
}

/** @type {(value: number, range: Range) => number} */
function pin(value, { bottom, top }) {
  const inset = 0.05 * (top - bottom);
  return Math.min(Math.max(value, bottom + inset), top - inset);
}

/** @type {(text: string, look: Look, place: Settings) => Settings} */
const label = (text, { em }, place) => ({ text, showarrow: false, font: { size: 0.72 * em }, ...place });

/**
 * A dashed line at each limit that is in range, and a shade beyond it.
 * @type {(spec: Spec, range: Range, look: Look) => Marks}
 */
function specMarks(spec, { bottom, top }, look) {
  const { em, muted, beyond } = look;
  const sides = [
    { limit: spec.spec_low, edge: bottom, yanchor: "top" },
    { limit: spec.spec_high, edge: top, yanchor: "bottom" },
  ].filter(({ limit }) => limit != null && limit >= bottom && limit <= top);
  const across = { xref: "paper", x0: 0, x1: 1, layer: "below" };
  const dashed = { color: muted, width: 0.07 * em, dash: `${0.3 * em}px,${0.2 * em}px` };
  return {
    shapes: sides.flatMap(({ limit, edge }) => [
      { ...across, type: "rect", y0: limit, y1: edge, fillcolor: beyond, line: { width: 0 } },
      { ...across, type: "line", y0: limit, y1: limit, name: "spec", line: dashed },
    ]),
    annotations: sides.map(({ limit, yanchor }) =>
      label(`spec ${limit}`, look, { xref: "paper", x: 0, xanchor: "left", y: limit, yanchor }),
    ),
  };
}

/**
 * Words beside the flagged assays, if they are few, on the side that has more room.
 * @type {(flagged: (Point & {label: string})[], period: Period, look: Look) => Marks}
 */
function flagMarks(flagged, { from, to }, look) {
  const font = { size: 0.75 * look.em, color: look.caution };
  const toTheLeft = { xanchor: "right", xshift: -0.5 * look.em };
  const toTheRight = { xanchor: "left", xshift: 0.5 * look.em };
  const annotations = (flagged.length <= MOST_LABELS ? flagged : []).map(({ x, y, label: text }) =>
    label(text, look, { x, y, font, ...(x > (from + to) / 2 ? toTheLeft : toTheRight) }),
  );
  return { shapes: [], annotations };
}

/**
 * An upright line at the last assay. Once the lab is behind, part of the forecast is about the past: another says now.
 * @type {(subject: Subject, look: Look) => Marks}
 */
function timeMarks({ last, now: present, period, clock }, look) {
  /** @type {(x: number, width: number) => Settings} */
  function upright(x, width) {
    return {
      type: "line",
      x0: x,
      x1: x,
      yref: "paper",
      y0: 0,
      y1: 1,
      layer: "below",
      line: { color: look.muted, width },
    };
  }
  const origin = Date.parse(last.time);
  const now = timeOf({ time: present });
  const isBehind = now - origin > 1.5 * clock.interval && now < period.to;
  if (!isBehind) return { shapes: [upright(origin, 0.5)], annotations: [] };
  return {
    shapes: [upright(origin, 0.5), upright(now, 0.5)],
    annotations: [label("now", look, { x: now, xanchor: "right", yref: "paper", y: 0, yanchor: "bottom" })],
  };
}
