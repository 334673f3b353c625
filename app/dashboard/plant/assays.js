// What is said of an assay: whether it is flagged, whether it is off spec, and which one is the last.

/** @import { Assay, Forecast, Outlook, Variable } from "../api/types.js" */
/** @typedef {Pick<Variable, "spec_low" | "spec_high">} Spec */
/** @typedef {{time: string, value: number, flag: string | null}} LastAssay */

/** @type {(assay: Assay) => string | null} */
export const flagOf = (assay) => assay.flag ?? (assay.quality === "good" ? null : `marked ${assay.quality}`);

/** @type {(spec: Spec | undefined) => number[]} */
export const limitsOf = (spec) => [spec?.spec_low, spec?.spec_high].filter((limit) => limit != null);

/** @type {(value: number, spec: Spec) => "below" | "above" | null} */
export function sideOf(value, { spec_low: low, spec_high: high }) {
  if (low != null && value < low) return "below";
  return high != null && value > high ? "above" : null;
}

/**
 * The assay that a forecast starts from. One that only looks suspect still counts, and `assays` tell its flag.
 * @type {(forecast: Forecast | Outlook | undefined, assays?: Assay[]) => LastAssay | null}
 */
export function lastAssayOf(forecast, assays = []) {
  if (forecast?.origin == null || forecast.last_value == null) return null;
  const reported = assays.findLast((assay) => assay.value === forecast.last_value);
  return { time: forecast.origin, value: forecast.last_value, flag: reported ? flagOf(reported) : null };
}
