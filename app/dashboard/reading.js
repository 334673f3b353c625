// What a file cannot say about itself, and what the service found wrong with it.

import { field, fill, h, options, scroller, table } from "./dom.js";
import { count } from "./numbers.js";
import { notice } from "./status.js";

const MOST_ERRORS = 8;
const FROM_THE_FILE = ["", "As the file shows"];

export function readingOptions(changed) {
  const text = (placeholder, list) => h("input", { placeholder, list, spellcheck: "false" });
  const select = (...pairs) => h("select", options([FROM_THE_FILE, ...pairs]));
  const here = Intl.DateTimeFormat().resolvedOptions().timeZone;
  const controls = {
    timezone: ["Time zone", text(`Such as ${here}`, "zones")],
    date_order: ["Date order", select(["day-first", "Day first: 31/12"], ["month-first", "Month first: 12/31"])],
    decimal: ["Decimal mark", select(["point", "Point: 1.5"], ["comma", "Comma: 1,5"])],
    time_column: ["Time column", text("Its title")],
    where: ["Row filter", text("COLUMN=VALUE")],
    sheet: ["Sheet", text("Its name")],
    encoding: ["Encoding", text("Such as cp1252")],
  };
  const zones = h(
    "datalist",
    { id: "zones" },
    options([...new Set([here, "UTC", ...Intl.supportedValuesOf("timeZone")])].map((zone) => [zone])),
  );
  const fields = h(
    "div.fields",
    { onchange: changed },
    Object.values(controls).map((pair) => field(...pair)),
    zones,
  );
  const details = h("details", h("summary", "How to read the file"), fields);
  const skip = h("input", { type: "checkbox", onchange: changed });
  const skipping = h("label.tick", { hidden: true }, skip, "Leave out what can’t be read, and load the rest");
  const problems = h("div.stack", { role: "alert" });

  // A fix names an option as a query and a command line have it. Here it is a field with a label.
  const OPTION = /the option (\w+) \(--[\w-]+\)/g;
  const retell = (fix) =>
    fix.replace(OPTION, (whole, name) => (controls[name] ? `“${controls[name][0]}” below` : whole));

  function show(headline, errors, total) {
    const asked = errors.flatMap((error) => [error.field, ...[...error.fix.matchAll(OPTION)].map((found) => found[1])]);
    for (const [name, [, control]] of Object.entries(controls)) {
      control.setAttribute("aria-invalid", asked.includes(name));
      details.open ||= asked.includes(name);
    }
    const aboutTheWhole = errors[0]?.message === headline;
    skipping.hidden = !skip.checked && (aboutTheWhole || !errors.some((error) => error.row));
    if (aboutTheWhole && errors.length === 1) {
      return fill(
        problems,
        notice("caution", h("b", headline), " ", retell(errors[0].fix), " ", h("span.note", placeOf(errors[0]))),
      );
    }
    const rows = errors.slice(0, MOST_ERRORS).map((error) => [placeOf(error), error.message, retell(error.fix)]);
    fill(
      problems,
      headline && notice("caution", h("b", headline), total > MOST_ERRORS && ` These are the first ${MOST_ERRORS}.`),
      rows.length > 0 && h("div.errors", scroller("Problems", table(["Where", "Problem", "Fix"], rows))),
    );
  }

  return {
    element: h("div.stack", problems, skipping, details),
    query: () => ({
      ...Object.fromEntries(Object.entries(controls).map(([name, [, control]]) => [name, control.value.trim()])),
      on_error: skip.checked ? "skip" : "refuse",
    }),
    showRefusal: ({ message, errors = [] }) => show(message, errors, errors.length),
    showRejected: ({ rejected, rejected_count: total }) =>
      show(total > 0 && `${count(total, "value")} will be left out.`, rejected, total),
  };
}

const placeOf = ({ row, column, field }) => [row && `Row ${row}`, column, field].filter(Boolean).join(", ");
