// Plain questions about a stream.

import { Problem } from "../api/request.js";
import { PlantClock } from "../format/times.js";

/** @import { Stream, Trouble, Variable } from "../api/types.js" */
/** @typedef {{from: number, to: number}} Period */

/** @type {(stream: Stream) => Variable[]} */
export const targetsOf = (stream) => stream.variables.filter((each) => each.role === "target" && !each.retired);

/**
 * One variable's troubles, or with null those of the stream as a whole.
 * @type {(stream: Stream, variable: string | null) => Trouble[]}
 */
export const troublesOf = (stream, variable) => stream.health.filter((trouble) => trouble.variable === variable);

/**
 * The `slots` up to an origin, and the horizon after it. Data may be years old, so no period is counted from now.
 * @type {(origin: string, slots: number, stream: Stream) => Period}
 */
export function periodAround(origin, slots, stream) {
  const { interval } = new PlantClock(stream);
  return {
    from: Date.parse(origin) - Math.round((slots - 0.5) * interval),
    to: Date.parse(origin) + Math.round((stream.horizon + 0.5) * interval),
  };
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
