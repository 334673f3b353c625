// How a target's off-spec risk is judged and worded, for its card and for the list of streams.

import { chance } from "../format/numbers.js";
import { troublesOf } from "./stream.js";

/** @import { Forecast, Outlook, Stream, Variable } from "../api/types.js" */
/** @import { PlantClock } from "../format/times.js" */
/** @import { Level } from "../parts/status.js" */
/** @typedef {{level: Level, words: string}} Risk */

const POSSIBLE = 0.2;
const LIKELY = 0.5;

/**
 * The risk in a forecast from a late lab's last assay may be long past, so it raises no alarm.
 * @type {(stream: Stream, variable: string) => boolean}
 */
const labIsLate = (stream, variable) => troublesOf(stream, variable).some((trouble) => trouble.code === "lab_late");

/** @type {(p: number) => Level} */
function riskLevel(p) {
  if (p >= LIKELY) return "alarm";
  return p >= POSSIBLE ? "caution" : "calm";
}

/** @type {(stream: Stream, outlook: Outlook) => Risk} */
export function riskInList(stream, { variable, p_off_spec: p }) {
  return { level: labIsLate(stream, variable) ? "calm" : riskLevel(p ?? 0), words: `${chance(p)} off-spec risk` };
}

/** @type {(stream: Stream, variable: Variable, forecasts: Forecast[], clock: PlantClock) => Risk} */
export function riskOnCard(stream, { name, spec_low: low, spec_high: high }, forecasts, clock) {
  if (low == null && high == null) return { level: "calm", words: "No spec limits" };
  const chances = forecasts.flatMap((row) => row.p_off_spec ?? []);
  if (!chances.length) return { level: "calm", words: "Off-spec risk not known yet" };
  const highest = Math.max(...chances);
  if (labIsLate(stream, name)) return { level: "calm", words: `Off-spec risk was ${chance(highest)}` };

  // The operator needs to know when it starts, more than when it peaks.
  const level = riskLevel(highest);
  const first = forecasts.find((row) => riskLevel(row.p_off_spec ?? 0) === level);
  if (level === "calm" || first?.value == null) return { level, words: `Off-spec risk ${chance(highest)}` };
  const side = low == null || (high != null && first.value > (low + high) / 2) ? "Above" : "Below";
  return { level, words: `${side} spec at ${clock.slot(first.time)}: ${chance(first.p_off_spec)} risk` };
}
