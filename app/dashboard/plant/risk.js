// A target's off-spec risk in words. The service works it out, so that the card, the list and the alert agree.

import { chance } from "../format/numbers.js";
import { limitsOf, SIDES } from "./assays.js";

/** @import { Outlook, Variable } from "../api/types.js" */
/** @import { PlantClock } from "../format/times.js" */
/** @import { Level } from "../parts/status.js" */
/** @typedef {{level: Level, words: string}} Risk */

const POSSIBLE = 0.2;
const LIKELY = 0.5;

/** @type {(p: number) => Level} */
function riskLevel(p) {
  if (p >= LIKELY) return "alarm";
  return p >= POSSIBLE ? "caution" : "calm";
}

/** @type {(target: {variable: Variable, outlook: Outlook}, clock: PlantClock) => Risk} */
export function riskOf({ variable, outlook: { p_off_spec: p, risk_time: time, risk_side: side } }, clock) {
  if (!limitsOf(variable).length) return { level: "calm", words: "No spec limits" };
  if (p == null || side == null) return { level: "calm", words: "Off-spec risk not known" };
  return { level: riskLevel(p), words: `${chance(p)} risk ${SIDES[side]} spec at ${clock.slot(time)}` };
}
