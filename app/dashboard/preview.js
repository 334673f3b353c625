// What the service understood of a file. For a new stream, it also asks what to forecast, and the spec limits.

import { fill, h, scroller, table } from "./dom.js";
import { count, figure } from "./numbers.js";
import { notice } from "./status.js";
import { PlantClock, span } from "./times.js";

export function previewPanel(targetsChanged) {
  const [facts, remarks, columns] = [h("dl.understood"), h("div.notices"), scroller("Columns")];
  const every = h("input", {
    type: "checkbox",
    checked: true,
    "aria-label": "Forecast every column",
    onchange: tickAll,
  });
  const advice = h(
    "p.note",
    "Tick the lab results to forecast. The other columns become inputs, which only inform. Spec limits are optional.",
  );
  const element = h("section.card", { hidden: true }, h("h2", "What was understood"), facts, remarks, advice, columns);
  let choices = []; // for each column of a new stream
  let listed;

  const ticked = () => choices.filter((choice) => choice.tick.checked);

  function tickAll() {
    for (const choice of choices) choice.tick.checked = every.checked;
    changed();
  }

  function changed() {
    every.checked = ticked().length === choices.length;
    every.indeterminate = !every.checked && ticked().length > 0;
    for (const { tick, low, high } of choices) low.disabled = high.disabled = !tick.checked;
    targetsChanged();
  }

  function choiceFor({ name }) {
    const limit = (label) => h("input", { type: "number", step: "any", "aria-label": `${label} of ${name}` });
    const tick = h("input", { type: "checkbox", checked: true, "aria-label": `Forecast ${name}`, onchange: changed });
    return { name, tick, low: limit("Spec low"), high: limit("Spec high") };
  }

  function show(receipt, isNew) {
    const clock = new PlantClock(receipt.settings);
    element.hidden = false;
    advice.hidden = !isNew;
    fill(
      facts,
      factsOf(receipt, clock, isNew).map(([label, value]) => value && h("div", h("dt", label), h("dd", value))),
    );
    fill(remarks, remarksOn(receipt));
    // The table holds the user's choices, so it stays for as long as the file reads the same.
    const reads = JSON.stringify([isNew, receipt.variables]);
    if (listed === reads) return;
    listed = reads;
    choices = isNew
      ? receipt.variables.map((seen) => choices.find((each) => each.name === seen.name) ?? choiceFor(seen))
      : [];
    every.checked = ticked().length === choices.length;
    const row = (seen, place) => [
      [seen.name, h("small", seen.unit)],
      ...(isNew ? [choices[place].tick, choices[place].low, choices[place].high] : []),
      seen.count.toLocaleString("en"),
      figure(seen.min, 4),
      figure(seen.max, 4),
      clock.slot(seen.last),
    ];
    const asked = isNew ? [["Forecast ", every], "Spec low", "Spec high"] : [];
    columns.replaceChildren(
      table(["Column", ...asked, "Values", "Least", "Most", "Newest"], receipt.variables.map(row)),
    );
  }

  const limitOf = (input) => (input.value === "" ? null : input.valueAsNumber);
  return {
    element,
    show,
    forget: () => ([choices, listed, element.hidden] = [[], null, true]),
    /** Null for the default, which is every column. */
    targets: () => (ticked().length === choices.length ? null : ticked().map((choice) => choice.name)),
    specs: () =>
      ticked()
        .map(({ name, low, high }) => ({ name, spec_low: limitOf(low), spec_high: limitOf(high) }))
        .filter((spec) => spec.spec_low != null || spec.spec_high != null),
    isValid: () =>
      ticked().every(({ low, high }) => {
        high.min = low.value;
        return low.reportValidity() && high.reportValidity();
      }),
  };
}

function factsOf({ understood, settings, stored, corrected, unchanged }, clock, isNew) {
  const { first_time: first, last_time: last } = understood;
  return [
    ["Stream", isNew ? "New" : `Exists: ${stored} new, ${corrected} corrected, ${unchanged} unchanged`],
    ["Rows", understood.rows?.toLocaleString("en")],
    [`Period, in ${clock.zone}`, first && `${clock.full(first)} to ${clock.full(last)}`],
    ["Sampled every", clock.every],
    ["Forecast", `${span(settings.horizon * clock.interval)} ahead`],
    ["Times", understood.time_column && `“${understood.time_column}”, as ${understood.time_form}`],
    ["Decimal mark", understood.decimal],
    ["Sheet", understood.sheet],
    ["Encoding", understood.encoding],
  ];
}

function remarksOn({ understood, ignored, corrected, flagged_count: flagged }) {
  const averaged = understood.replicates_averaged;
  return [
    corrected > 0 &&
      notice("caution", `${count(corrected, "stored value")} will be corrected. The old ones stay in the history.`),
    flagged > 0 &&
      notice("caution", `${count(flagged, "value")} will be flagged as impossible, or ignored as already corrected.`),
    ignored.length > 0 && notice("waiting", `Not used: ${ignored.join(", ")}.`),
    averaged > 0 && notice("waiting", `${count(averaged, "replicate")} averaged.`),
  ];
}
