// What matters to a model, in words, and a map of the variables and lags that it kept.

import { count, percent } from "../../format/numbers.js";
import { span } from "../../format/times.js";
import { html, scroller, table, wrapped } from "../../parts/html.js";

/** @import { Model, Stream } from "../../api/types.js" */
/** @import { PlantClock } from "../../format/times.js" */
/** @import { Markup } from "../../parts/html.js" */

const FEWEST_LAGS = 12;
const MOST_LAGS = 24;
const MOST_DROPPED = 8;

/** @type {(model: Model | undefined, stream: Stream, clock: PlantClock) => Markup} */
export const keptPanel = (model, stream, clock) => html`
  <section class="card">
    <h2>What matters</h2>
    ${model ? influences(model) : html`<p class="facts">No model serves yet.</p>`}
    ${model && html`<p class="facts">${describe(model, clock)}</p>`}
    ${model && scroller("Variables and lags", lagMap(model, stream, clock))}
  </section>`;

/** @type {(model: Model) => Markup} */
function influences({ variable, inputs, influences }) {
  if (!influences.length) {
    // The published methods do not tell, and nor did the first release.
    const others = inputs.some((input) => input.variable !== variable);
    const words = others ? "This model does not tell directions or delays." : "No other variable was found to matter.";
    return html`<p class="facts">${words}</p>`;
  }
  const items = influences.map(({ words, share }) => html`<li><b>${percent(share)}</b><span>${words}</span></li>`);
  return html`
    <ul class="influences">${items}</ul>
    <p class="facts">Each share is of all that the variables explain. What goes with ${variable} need not cause it.</p>`;
}

/** @type {(model: Model, clock: PlantClock) => string} */
const describe = (model, clock) =>
  `Model ${model.id}${model.active ? "" : ", which no longer serves,"} kept ${model.inputs.length} of ` +
  `${count(model.candidates, "attribute")}. It was trained on ${clock.full(model.trained_at)}.`;

/**
 * Every lag up to the longest or, as on a fine grid, only those in use.
 * @type {(used: number[]) => number[]}
 */
function columnsFor(used) {
  const longest = Math.max(FEWEST_LAGS, ...used);
  if (longest > MOST_LAGS) return [...new Set([0, ...used])].sort((a, b) => a - b);
  return Array.from({ length: longest + 1 }, (_, lag) => lag);
}

/** @type {(model: Model, stream: Stream, clock: PlantClock) => Markup} */
function lagMap({ inputs, method }, stream, clock) {
  const kept = new Set(inputs.map((input) => input.variable));
  const dropped = stream.variables.filter((each) => !each.retired && !kept.has(each.name)).map((each) => each.name);
  // The first release counted a tag that arrived after the last assay as a negative lag. It is simply the newest.
  const used = inputs.map(({ variable, lag }) => ({ variable, lag: Math.max(lag, 0) }));
  const lags = columnsFor(used.map((input) => input.lag));

  /** @type {(name: string, lag: number) => Markup} */
  const cell = (name, lag) =>
    used.some((input) => input.variable === name && input.lag === lag) &&
    html`<span class="kept" role="img" aria-label="${name} at lag ${lag}"></span>`;
  const rows = [...kept, ...dropped.slice(0, MOST_DROPPED)].map((name) => [
    wrapped(kept.has(name) ? html`<b>${name}</b>` : html`<span class="note">${name}</span>`),
    ...lags.map((lag) => cell(name, lag)),
  ]);

  const notes = [
    `A filled cell was kept. Lag 0 is a variable’s newest slot, and each lag is ${span(clock.interval)} earlier.`,
  ];
  if (method === "auto") notes.push("The target’s own recent past is always used.");
  const unlisted = dropped.length - MOST_DROPPED;
  if (unlisted > 0) notes.push(`Nothing was kept of ${count(unlisted, "more variable")}.`);
  return html`${table(["Lag", ...lags], rows, "lags")}<p class="note">${notes.join(" ")}</p>`;
}
