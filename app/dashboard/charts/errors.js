// A target's mean error at each horizon, beside that of repeating the last assay.

import { span } from "../format/times.js";

/** @import { Accuracy } from "../api/types.js" */
/** @import { Writer } from "../format/numbers.js" */
/** @import { PlantClock } from "../format/times.js" */
/** @import { Figure, Look } from "./chart.js" */
/** @import { Settings } from "./plotly.js" */
/** @typedef {Accuracy & {horizon: number}} AtHorizon */

export const SOURCES = { live: "live", held_out: "held out" };

/** @type {(scores: AtHorizon[], clock: PlantClock, write: Writer, look: Look) => Figure} */
export function errorsFigure(scores, clock, write, { accent, muted, em, width }) {
  /** @type {(row: AtHorizon) => string} */
  const ahead = (row) => span(row.horizon * clock.interval);
  /** @type {(column: "mae" | "last_value_mae", color: string, dash?: string) => Settings} */
  const trace = (column, color, dash) => ({
    x: scores.map((row) => row.horizon),
    y: scores.map((row) => row[column]),
    hovertext: scores.map((row) => `${write(row[column])} at ${ahead(row)}, ${SOURCES[row.source]}`),
    hoverinfo: "text",
    mode: "lines+markers",
    line: { color, dash, width: 0.13 * em },
    marker: { size: 0.4 * em, symbol: scores.map((row) => (row.source === "live" ? "circle" : "circle-open")) },
  });
  const every = Math.ceil((scores.length * 4 * em) / width);
  const ticks = scores.filter((_, place) => place % every === 0);
  return {
    traces: [trace("last_value_mae", muted, "dash"), trace("mae", accent)],
    xaxis: { tickvals: ticks.map((row) => row.horizon), ticktext: ticks.map(ahead) },
    yaxis: { rangemode: "tozero" },
  };
}
