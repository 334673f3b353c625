// Plain questions about a stream.

import { Problem } from "../api/request.js";
import { PlantClock } from "../format/times.js";

/** @import { Forecast, Outlook, Stream, Trouble, Variable } from "../api/types.js" */
/** @typedef {{from: number, to: number}} Period */

/** @type {(stream: Stream) => {variable: Variable, outlook: Outlook}[]} */
export function targetsOf(stream) {
  const outlooks = new Map(stream.outlook.map((outlook) => [outlook.variable, outlook]));
  return stream.variables.flatMap((variable) => {
    const outlook = outlooks.get(variable.name);
    return outlook ? [{ variable, outlook }] : [];
  });
}

/**
 * The usual time between the assays of the most often assayed target. Periods are counted in these.
 * @type {(stream: Stream) => number}
 */
export function usualGap(stream) {
  const gaps = stream.outlook.flatMap((outlook) => outlook.usual_gap_seconds ?? []);
  return gaps.length ? 1000 * Math.min(...gaps) : new PlantClock(stream).interval;
}

/**
 * One variable's troubles, or with null those of the stream as a whole.
 * @type {(stream: Stream, variable: string | null) => Trouble[]}
 */
export const troublesOf = (stream, variable) => stream.health.filter((trouble) => trouble.variable === variable);

/**
 * So many usual gaps up to the origin, and on to the last forecast. Data may be years old, so it is not counted from
 * now.
 * @type {(forecasts: Forecast[], gaps: number, stream: Stream) => Period | null}
 */
export function periodAround(forecasts, gaps, stream) {
  const last = forecasts.at(-1);
  if (!last?.origin || !last.time) return null;
  const { interval } = new PlantClock(stream);
  const length = Math.round((gaps - 0.5) * usualGap(stream));
  const to = Date.parse(last.time) + Math.round(Math.max(interval, usualGap(stream)) / 2);
  return { from: Date.parse(last.origin) - length, to };
}

/** @type {(period: Period) => {from: string, to: string}} */
export const periodQuery = ({ from, to }) => ({ from: String(from), to: String(to) });

/**
 * With its database away, the service goes on answering with the last that it knew. That is not news.
 * @type {(stream: Stream) => Problem | null}
 */
export function outageIn(stream) {
  const trouble = stream.health.find((each) => each.code === "database_away");
  return trouble ? new Problem({ status: 503, detail: trouble.message }) : null;
}
