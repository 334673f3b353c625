// What is said of an assay: whether it is flagged, whether it is off spec, and how the lab wrote it.

import { figure } from "../format/numbers.js";

/** @import { Assay, LastAssay, Variable } from "../api/types.js" */
/** @typedef {Pick<Variable, "spec_low" | "spec_high">} Spec */

export const SIDES = { low: "below", high: "above" };
const REPORTED_DIGITS = 7; // more than any lab gives, and fewer than a historian's rounding errors need

/** @type {(assay: Assay) => string | null} */
export const flagOf = (assay) => assay.flag ?? (assay.quality === "good" ? null : `marked ${assay.quality}`);

/** @type {(spec: Spec | undefined) => number[]} */
export const limitsOf = (spec) => [spec?.spec_low, spec?.spec_high].filter((limit) => limit != null);

/** @type {(value: number, spec: Spec) => boolean} */
export const isOutside = (value, { spec_low: low, spec_high: high }) =>
  (low != null && value < low) || (high != null && value > high);

/** @type {(assay: LastAssay, spec: Spec) => string} */
export const asReported = ({ qualifier, value }, spec) =>
  `${qualifier ?? ""}${figure(value, REPORTED_DIGITS, limitsOf(spec))}`;
