// What the service understood of a file. For a new stream, it also asks what to forecast, and the spec limits.

import { count, figure } from "../../format/numbers.js";
import { PlantClock, span } from "../../format/times.js";
import { html, scroller, table, wrapped } from "../../parts/html.js";
import { notice } from "../../parts/status.js";
import { controlOf } from "../../state/form.js";
import { isNewStream, targetsIn } from "./draft.js";

/** @import { Preview } from "../../api/types.js" */
/** @import { Markup } from "../../parts/html.js" */
/** @import { Form } from "../../state/form.js" */
/** @import { Draft, Limits } from "./draft.js" */
/** @typedef {{form: Form<Draft>, limits: Limits, setLimits: (limits: Limits) => void}} Answers */

/** @type {(preview: Preview, answers: Answers, inert: boolean) => Markup} */
export function previewPanel(preview, answers, inert) {
  const clock = new PlantClock(preview.settings);
  const facts = factsOf(preview, clock).filter(([, value]) => value);
  const questions = isNewStream(preview) ? questionsAbout(preview, answers) : null;
  const headings = ["Column", ...(questions?.headings ?? []), "Values", "Least", "Most", "Newest"];
  const rows = preview.variables.map((column) => [
    wrapped(html`${column.name}<small>${column.unit}</small>`),
    ...(questions?.cells(column.name) ?? []),
    column.count.toLocaleString("en"),
    figure(column.min, 4),
    figure(column.max, 4),
    clock.slot(column.last),
  ]);
  return html`
    <section class="card" inert=${inert}>
      <h2>What was understood</h2>
      <dl class="understood">${facts.map(([label, value]) => html`<div><dt>${label}</dt><dd>${value}</dd></div>`)}</dl>
      <div class="notices">${remarksOn(preview)}</div>
      <p class="note" hidden=${!questions}>
        Tick the lab results to forecast. The other columns become inputs, which only inform. Spec limits are optional.
      </p>
      ${scroller("Columns", table(headings, rows))}
    </section>`;
}

/**
 * The table's columns that ask which of the file's are targets, and for their limits.
 * @type {(preview: Preview, answers: Answers) => {headings: Markup[], cells: (name: string) => Markup[]}}
 */
function questionsAbout(preview, { form, limits, setLimits }) {
  const names = preview.variables.map((column) => column.name);
  const targets = targetsIn(form.values, preview);
  const isEvery = names.every((name) => targets.includes(name));

  /** @type {(chosen: string[]) => void} */
  const setTargets = (chosen) => form.set({ targets: chosen.length === names.length ? null : chosen });

  /** @type {(name: string) => Markup} */
  function tick(name) {
    const toggle = () => setTargets(names.filter((each) => targets.includes(each) !== (each === name)));
    return html`
      <input type="checkbox" aria-label="Forecast ${name}" checked=${targets.includes(name)} onChange=${toggle} />`;
  }

  /** @type {(name: string, side: "low" | "high") => Markup} */
  function limit(name, side) {
    const typed = limits.get(name) ?? { low: "", high: "" };
    /** @type {(event: Event) => void} */
    const type = (event) => setLimits(new Map(limits).set(name, { ...typed, [side]: controlOf(event).value }));
    return html`
      <input key=${name} type="number" step="any" aria-label="Spec ${side} of ${name}" value=${typed[side]}
        min=${side === "high" ? typed.low : null} disabled=${!targets.includes(name)} onInput=${type} />`;
  }

  const every = html`
    <input type="checkbox" aria-label="Forecast every column" checked=${isEvery}
      indeterminate=${!isEvery && targets.length > 0} onChange=${() => setTargets(isEvery ? [] : names)} />`;
  return {
    headings: [["Forecast ", every], "Spec low", "Spec high"],
    cells: (name) => [tick(name), limit(name, "low"), limit(name, "high")],
  };
}

/** @type {(preview: Preview, clock: PlantClock) => [label: string, value: string | null | undefined][]} */
function factsOf(preview, clock) {
  const { understood, settings, stored, corrected, unchanged } = preview;
  const { first_time: first, last_time: last } = understood;
  return [
    ["Stream", isNewStream(preview) ? "New" : `Exists: ${stored} new, ${corrected} corrected, ${unchanged} unchanged`],
    ["Rows", understood.rows?.toLocaleString("en")],
    [`Period, in ${clock.zone}`, first && last && `${clock.full(first)} to ${clock.full(last)}`],
    ["Sampled every", clock.every],
    ["Forecast", `${span(settings.horizon * clock.interval)} ahead`],
    ["Times", understood.time_column && `“${understood.time_column}”, as ${understood.time_form}`],
    ["Decimal mark", understood.decimal],
    ["Sheet", understood.sheet],
    ["Encoding", understood.encoding],
  ];
}

/** @type {(preview: Preview) => Markup} */
function remarksOn({ understood, ignored, corrected, flagged_count: flagged }) {
  const averaged = understood.replicates_averaged ?? 0;
  return [
    corrected > 0 &&
      notice("caution", `${count(corrected, "stored value")} will be corrected. The old ones stay in the history.`),
    flagged > 0 &&
      notice("caution", `${count(flagged, "value")} will be flagged as impossible, or ignored as already corrected.`),
    ignored.length > 0 && notice("waiting", `Not used: ${ignored.join(", ")}.`),
    averaged > 0 && notice("waiting", `${count(averaged, "replicate")} averaged.`),
  ];
}
