// A target's forecasts from its last assay and from the present, as one run of slots.

/** @import { Forecast } from "../api/types.js" */

/**
 * @typedef {object} Course
 * @property {Forecast[]} forecasts  Every slot that has a forecast, in order. A late lab leaves a gap among them.
 * @property {Forecast[]} coming  Those that are not past.
 * @property {string | null} now  The time of the present slot.
 */

/** @type {(row: {time: string | null}) => number} */
export const timeOf = (row) => Date.parse(row.time ?? "");

/** @type {(variable: string, fromOrigin: Forecast[], fromNow: Forecast[]) => Course} */
export function courseOf(variable, fromOrigin, fromNow) {
  const now = fromNow.find((row) => row.variable === variable)?.time ?? null;
  const rows = [...fromOrigin, ...fromNow].filter(
    (row) => row.variable === variable && row.horizon && row.value != null,
  );
  // An assay may have arrived between the two questions.
  const newest = rows.filter((row) => row.origin === rows.at(-1)?.origin);
  const forecasts = [...new Map(newest.map((row) => [row.time, row])).values()].sort((a, b) => timeOf(a) - timeOf(b));
  return { forecasts, coming: forecasts.filter((row) => timeOf(row) >= timeOf({ time: now })), now };
}
