// The variables and lags that a model kept, as a map.

import { count } from "../../format/numbers.js";
import { span } from "../../format/times.js";
import { html, scroller, table, wrapped } from "../../parts/html.js";

/** @import { Model, Stream } from "../../api/types.js" */
/** @import { PlantClock } from "../../format/times.js" */
/** @import { Markup } from "../../parts/html.js" */

const FEWEST_LAGS = 12;
const MOST_DROPPED = 8;

/** @type {(model: Model | undefined, stream: Stream, clock: PlantClock) => Markup} */
export const keptPanel = (model, stream, clock) => html`
  <section class="card">
    <h2>What the reduction kept</h2>
    <p class="facts">${model ? describe(model, clock) : "No model serves yet."}</p>
    ${model && scroller("Variables and lags", lagMap(model, stream, clock))}
  </section>`;

/** @type {(model: Model, clock: PlantClock) => string} */
const describe = (model, clock) =>
  `Model ${model.id}${model.active ? "" : ", which no longer serves,"} kept ${model.inputs.length} of ` +
  `${count(model.candidates, "attribute")}. It was trained on ${clock.full(model.trained_at)}.`;

/** @type {(model: Model, stream: Stream, clock: PlantClock) => Markup} */
function lagMap({ inputs, method }, stream, clock) {
  const kept = new Set(inputs.map((input) => input.variable));
  const dropped = stream.variables.filter((each) => !each.retired && !kept.has(each.name)).map((each) => each.name);
  const used = inputs.map((input) => input.lag);
  const [first, last] = [Math.min(0, ...used), Math.max(FEWEST_LAGS, ...used)];
  const lags = Array.from({ length: last - first + 1 }, (_, place) => first + place);

  /** @type {(name: string, lag: number) => Markup} */
  const cell = (name, lag) =>
    inputs.some((input) => input.variable === name && input.lag === lag) &&
    html`<span class="kept" role="img" aria-label="${name} at lag ${lag}"></span>`;
  const rows = [...kept, ...dropped.slice(0, MOST_DROPPED)].map((name) => [
    wrapped(kept.has(name) ? html`<b>${name}</b>` : html`<span class="note">${name}</span>`),
    ...lags.map((lag) => cell(name, lag)),
  ]);

  const notes = [
    `A filled cell was kept. Lag 0 is the last assay’s slot, and each lag is ${span(clock.interval)} earlier.`,
  ];
  if (method === "auto") notes.push("The target’s own recent past is always used.");
  const unlisted = dropped.length - MOST_DROPPED;
  if (unlisted > 0) notes.push(`Nothing was kept of ${count(unlisted, "more variable")}.`);
  return html`${table(["Lag", ...lags], rows, "lags")}<p class="note">${notes.join(" ")}</p>`;
}
