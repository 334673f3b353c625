// What the page of models asks the service, and the choices that shape it.

import { getAccuracy, getStream, newestModels, predict } from "../../api/routes.js";
import { chosen } from "../../parts/choice.js";
import { periodChoice } from "../../parts/heading.js";
import { courseOf } from "../../plant/forecasts.js";
import { outageIn, periodAround, periodQuery } from "../../plant/stream.js";

/** @import { Accuracy, Forecast, Model, Stream } from "../../api/types.js" */
/** @import { Choice } from "../../parts/choice.js" */
/** @import { Address } from "../../state/address.js" */

/**
 * @typedef {object} Models
 * @property {Stream} stream
 * @property {string} variable  Empty if the stream has no target.
 * @property {Forecast[]} forecasts  Those that are not past, if there are any.
 * @property {Model[]} models  One more than is listed, if there is one.
 * @property {Accuracy[]} scores  By horizon, and then those of the estimates just before each assay.
 * @property {string} [version]  Of all that the models and the scores depend on.
 */

export const TRAININGS_AT_ONCE = 10;

/** @type {(address: Address) => number} */
export const trainingsListed = (address) => Math.max(parseInt(address.trainings ?? "", 10) || 0, TRAININGS_AT_ONCE);

/** @type {(stream: Stream) => Record<"variable" | "slots", Choice>} */
export const choicesFor = (stream) => ({
  variable: { label: "Target", part: "variable", offered: stream.outlook.map(({ variable }) => [variable, variable]) },
  slots: periodChoice(stream, 168),
});

/** @type {(question: {name: string, address: Address}, last: Models | null) => Promise<Models>} */
export async function loadModels({ name, address }, last) {
  const stream = await getStream(name);
  const outage = outageIn(stream);
  if (outage) throw outage;
  const choices = choicesFor(stream);
  const variable = chosen(choices.variable, address);
  const slots = Number(chosen(choices.slots, address));
  if (!variable) return { stream, variable, forecasts: [], models: [], scores: [] };

  const question = { stream: name, variable, explain: true };
  const course = courseOf(variable, await predict(question), await predict({ ...question, from: "now" }));
  const forecasts = course.coming.length ? course.coming : course.forecasts;
  const version = JSON.stringify([stream.revision, forecasts[0]?.model, variable, slots, trainingsListed(address)]);
  if (last?.version === version) return { ...last, stream, forecasts };

  const period = periodAround(course.forecasts, slots, stream);
  const [models, byHorizon, ofLast] = await Promise.all([
    newestModels(name, { variable, limit: trainingsListed(address) + 1 }),
    period ? getAccuracy(name, { variable, ...periodQuery(period) }) : [],
    period ? getAccuracy(name, { variable, issued: "last", ...periodQuery(period) }) : [],
  ]);
  return { stream, variable, forecasts, models, scores: [...byHorizon, ...ofLast], version };
}
