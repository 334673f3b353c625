// What the page of forecasts asks the service, and the choices that shape it.

import { asProblem } from "../../api/request.js";
import { getAccuracy, getStream, listAssays, listPastForecasts, predict } from "../../api/routes.js";
import { percent } from "../../format/numbers.js";
import { PlantClock, span } from "../../format/times.js";
import { chosen } from "../../parts/choice.js";
import { periodChoice } from "../../parts/heading.js";
import { courseOf } from "../../plant/forecasts.js";
import { outageIn, periodAround, periodQuery, targetsOf, usualGap } from "../../plant/stream.js";

/** @import { Accuracy, Assay, Outlook, PastForecast, Stream, Variable } from "../../api/types.js" */
/** @import { Choice } from "../../parts/choice.js" */
/** @import { Course } from "../../plant/forecasts.js" */
/** @import { Period } from "../../plant/stream.js" */
/** @import { Address } from "../../state/address.js" */

/**
 * @typedef {{assays: Assay[], record: PastForecast[], accuracy?: Accuracy}} Past
 * @typedef {Course & {variable: Variable, outlook: Outlook, period: Period | null, past?: Past}} Target
 *
 * @typedef {object} Forecasts
 * @property {Stream} stream
 * @property {Target[]} targets  Those on this page of cards.
 * @property {(Target & {first: number})[]} elsewhere  The others, with the place where their page starts.
 * @property {string} [version]  Of all that their past depends on.
 * @property {Error | null} [failure]
 */

const TARGETS_A_PAGE = 12;
const LAST = "last";
const LEVELS = [0.5, 0.8, 0.9, 0.95];

/** @type {(stream: Stream) => Record<"first" | "slots" | "ahead" | "level", Choice>} */
export function choicesFor(stream) {
  const { interval } = new PlantClock(stream);
  const total = targetsOf(stream).length;
  const firsts = Array.from({ length: Math.ceil(total / TARGETS_A_PAGE) }, (_, page) => page * TARGETS_A_PAGE);
  const horizons = Array.from({ length: stream.horizon }, (_, step) => step + 1);
  /** @type {Choice["offered"]} */
  const aheads = horizons.map((horizon) => [String(horizon), `${span(horizon * interval)} ahead`]);
  /** @type {(first: number) => string} */
  const pageName = (first) => `${first + 1}–${Math.min(first + TARGETS_A_PAGE, total)} of ${total}`;
  return {
    first: { label: "Targets", part: "first", offered: firsts.map((first) => [String(first), pageName(first)]) },
    slots: periodChoice(stream, 48),
    ahead: {
      label: "Past forecasts",
      part: "ahead",
      offered: [[LAST, "Just before each assay"], ...aheads],
      // With a slow lab, no assay comes for the slot after the last.
      usual: usualGap(stream) > interval ? LAST : "1",
    },
    level: { label: "Band", part: "level", offered: LEVELS.map((each) => [String(each), percent(each)]), usual: "0.9" },
  };
}

/** @type {(question: {name: string, address: Address}, last: Forecasts | null) => Promise<Forecasts>} */
export async function loadForecasts({ name, address }, last) {
  const stream = await getStream(name);
  const outage = outageIn(stream);
  if (outage && last) throw outage;
  const choices = choicesFor(stream);
  /** @type {(part: keyof typeof choices) => number} */
  const choice = (part) => Number(chosen(choices[part], address));
  const ahead = chosen(choices.ahead, address);

  const question = { stream: name, level: choice("level"), explain: true };
  // In turn, so that the service works them out once for both.
  const forecasts = await predict(question);
  const fromNow = await predict({ ...question, from: "now" });
  const everyTarget = targetsOf(stream).map((target, place) => {
    const course = courseOf(target.variable.name, forecasts, fromNow);
    const period = periodAround(course.forecasts, choice("slots"), stream);
    return { ...target, ...course, period, first: place - (place % TARGETS_A_PAGE) };
  });
  const targets = everyTarget.filter((target) => target.first === choice("first"));
  const elsewhere = everyTarget.filter((target) => target.first !== choice("first"));

  // The past is costly, so it is read again only when something changed.
  const sources = forecasts.map((row) => [row.variable, row.revision, row.model]);
  const version = JSON.stringify([sources, choice("first"), choice("slots"), ahead]);
  try {
    const pasts =
      last?.version === version
        ? last.targets.map((target) => target.past)
        : await Promise.all(targets.map((target) => loadPast(stream, target, ahead)));
    const withPasts = targets.map((target, place) => ({ ...target, past: pasts[place] }));
    return { stream, version, targets: withPasts, elsewhere, failure: outage };
  } catch (thrown) {
    if (last?.version) throw thrown;
    // Forecasts outlast a database that is away, and are better than an empty page.
    return { stream, targets, elsewhere, failure: outage ?? asProblem(thrown) };
  }
}

/** @type {(stream: Stream, target: Target, ahead: string) => Promise<Past | undefined>} */
async function loadPast(stream, { variable, period }, ahead) {
  if (!period) return undefined;
  const query = { variable: variable.name, ...periodQuery(period) };
  /** @type {{issued?: "last", horizon?: number}} */
  const which = ahead === LAST ? { issued: LAST } : { horizon: Number(ahead) };
  const [assays, record, [accuracy]] = await Promise.all([
    listAssays(stream.name, query),
    listPastForecasts(stream.name, { ...query, ...which }),
    getAccuracy(stream.name, { ...query, ...which }),
  ]);
  return { assays, record, accuracy };
}
