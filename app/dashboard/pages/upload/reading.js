// What a file cannot say about itself, and what the service found wrong with it.

import { useLayoutEffect, useRef } from "preact/hooks";
import { count } from "../../format/numbers.js";
import { field, html, options, scroller, table } from "../../parts/html.js";
import { notice } from "../../parts/status.js";

/** @import { Problem } from "../../api/request.js" */
/** @import { InputError, Preview } from "../../api/types.js" */
/** @import { Markup, Option } from "../../parts/html.js" */
/** @import { Form } from "../../state/form.js" */
/** @import { Draft, ReadingOption } from "./draft.js" */
/** @typedef {{headline: string, errors: InputError[], total: number}} Findings */

const MOST_ERRORS = 8;
const OWN_ZONE = Intl.DateTimeFormat().resolvedOptions().timeZone;
const ZONES = [...new Set([OWN_ZONE, "UTC", ...Intl.supportedValuesOf("timeZone")])];

/** @type {{name: ReadingOption, label: string, placeholder?: string, list?: string, offered?: Option[]}[]} */
const FIELDS = [
  { name: "timezone", label: "Time zone", placeholder: `Such as ${OWN_ZONE}`, list: "zones" },
  {
    name: "date_order",
    label: "Date order",
    offered: [
      ["day-first", "Day first: 31/12"],
      ["month-first", "Month first: 12/31"],
    ],
  },
  {
    name: "decimal",
    label: "Decimal mark",
    offered: [
      ["point", "Point: 1.5"],
      ["comma", "Comma: 1,5"],
    ],
  },
  { name: "time_column", label: "Time column", placeholder: "Its title" },
  { name: "where", label: "Row filter", placeholder: "COLUMN=VALUE" },
  { name: "sheet", label: "Sheet", placeholder: "Its name" },
  { name: "encoding", label: "Encoding", placeholder: "Such as cp1252" },
];

// A fix names an option as a query and a command line have it. Here it is a field with a label.
const OPTION = /the option (\w+) \(--[\w-]+\)/g;

/** @type {(fix: string) => string} */
const retell = (fix) =>
  fix.replace(OPTION, (whole, name) => {
    const label = FIELDS.find((each) => each.name === name)?.label;
    return label ? `“${label}” below` : whole;
  });

/** @type {(error: InputError, name: ReadingOption) => boolean} */
const asksFor = (error, name) =>
  error.field === name || [...error.fix.matchAll(OPTION)].some(([, option]) => option === name);

/** @type {(props: {form: Form<Draft>, preview?: Preview, refusal?: Problem}) => Markup} */
export function ReadingOptions({ form, preview, refusal }) {
  const findings = findingsOf(preview, refusal);
  const asked = FIELDS.filter(({ name }) => findings.errors.some((error) => asksFor(error, name)));
  const details = useRef(/** @type {HTMLDetailsElement | null} */ (null));
  const reasonToOpen = asked.length > 0 && findings.errors;
  useLayoutEffect(() => {
    if (reasonToOpen && details.current) details.current.open = true;
  }, [reasonToOpen]);

  const fields = FIELDS.map((each) => {
    const { name, label, placeholder, list, offered } = each;
    const common = { ...form.bind(name), "aria-invalid": asked.includes(each) };
    const control = offered
      ? html`<select ...${common}>${options([["", "As the file shows"], ...offered])}</select>`
      : html`<input ...${common} placeholder=${placeholder} list=${list} spellcheck=${false} />`;
    return field(label, control);
  });
  const maySkip = !isAboutTheWhole(findings) && findings.errors.some((error) => error.row);
  return html`
    <div class="stack">
      <div class="stack" role="alert">${findings.headline && report(findings)}</div>
      <label class="tick" hidden=${!maySkip && !form.values.skip}>
        <input type="checkbox" ...${form.bind("skip")} />Leave out what can’t be read, and load the rest
      </label>
      <details ref=${details}>
        <summary>How to read the file</summary>
        <div class="fields">
          ${fields}
          <datalist id="zones">${ZONES.map((zone) => html`<option value=${zone}></option>`)}</datalist>
        </div>
      </details>
    </div>`;
}

/** @type {(preview?: Preview, refusal?: Problem) => Findings} */
function findingsOf(preview, refusal) {
  if (refusal) return { headline: refusal.message, errors: refusal.errors, total: refusal.errors.length };
  const total = preview?.rejected_count ?? 0;
  const headline = total > 0 ? `${count(total, "value")} will be left out.` : "";
  return { headline, errors: preview?.rejected ?? [], total };
}

/** @type {(findings: Findings) => boolean} */
const isAboutTheWhole = ({ headline, errors }) => errors[0]?.message === headline;

/** @type {(error: InputError) => string} */
const placeOf = ({ row, column, field }) => [row && `Row ${row}`, column, field].filter(Boolean).join(", ");

/** @type {(findings: Findings) => Markup} */
function report(findings) {
  const { headline, errors, total } = findings;
  const [first] = errors;
  if (first && errors.length === 1 && isAboutTheWhole(findings)) {
    return notice("caution", html`<b>${headline}</b> ${retell(first.fix)} <span class="note">${placeOf(first)}</span>`);
  }
  const rows = errors.slice(0, MOST_ERRORS).map((error) => [placeOf(error), error.message, retell(error.fix)]);
  return html`
    ${notice("caution", html`<b>${headline}</b>${total > MOST_ERRORS && ` These are the first ${MOST_ERRORS}.`}`)}
    ${first && html`<div class="errors">${scroller("Problems", table(["Where", "Problem", "Fix"], rows))}</div>`}`;
}
