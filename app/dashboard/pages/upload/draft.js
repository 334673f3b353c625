// What the user has said about a file so far, and what the service makes of it.

import { useEffect, useState } from "preact/hooks";
import { asProblem } from "../../api/request.js";
import { changeVariables, previewFile, storeFile } from "../../api/routes.js";

/** @import { Problem } from "../../api/request.js" */
/** @import { Preview, UploadQuery, VariableChange } from "../../api/types.js" */

/**
 * @typedef {"timezone" | "date_order" | "decimal" | "time_column" | "where" | "sheet" | "encoding"} ReadingOption
 *
 * @typedef {object} Upload
 * @property {File | null} file
 * @property {string} stream
 * @property {boolean} create  Whether the key may create the stream.
 * @property {boolean} skip  Whether to leave out what cannot be read.
 * @property {string[] | null} targets  Null for every column.
 *
 * @typedef {Upload & Record<ReadingOption, string>} Draft  An option is empty where the file is to decide.
 * @typedef {Map<string, {low: string, high: string}>} Limits  By column, as they were typed.
 * @typedef {{draft: Draft, preview?: Preview, refusal?: Problem}} Trial  A draft's dry run.
 */

/** @type {Draft} */
export const EMPTY_DRAFT = {
  file: null,
  stream: "",
  create: false,
  skip: false,
  targets: null,
  timezone: "",
  date_order: "",
  decimal: "",
  time_column: "",
  where: "",
  sheet: "",
  encoding: "",
};

/**
 * Why a draft cannot be sent yet.
 * @type {(draft: Draft) => string | null}
 */
export function objectionTo(draft) {
  if (!/^(?!\.\.?$)[^/]+$/.test(draft.stream.trim())) return "Give the stream a name, with no slash in it.";
  return draft.targets?.length === 0 ? "Tick at least one column to forecast." : null;
}

/** @type {(draft: Draft) => UploadQuery} */
const queryOf = (draft) => ({
  create: draft.create,
  targets: draft.targets ?? [],
  on_error: draft.skip ? "skip" : "refuse",
  timezone: draft.timezone.trim(),
  date_order: /** @type {UploadQuery["date_order"]} */ (draft.date_order),
  decimal: /** @type {UploadQuery["decimal"]} */ (draft.decimal),
  time_column: draft.time_column.trim(),
  where: [draft.where.trim()],
  sheet: draft.sheet.trim(),
  encoding: draft.encoding.trim(),
});

/**
 * Tries each new draft without storing it. Until its answer comes, the trial is still that of an earlier draft.
 * @type {(draft: Draft) => Trial | null}
 */
export function useTrial(draft) {
  const [trial, setTrial] = useState(/** @type {Trial | null} */ (null));
  useEffect(() => {
    if (!draft.file || objectionTo(draft)) return;
    let isNewest = true; // answers may come out of order
    previewFile(draft.stream.trim(), queryOf(draft), draft.file).then(
      (preview) => isNewest && setTrial({ draft, preview }),
      (thrown) => isNewest && setTrial({ draft, refusal: asProblem(thrown) }),
    );
    return () => {
      isNewest = false;
    };
  }, [draft]);
  return trial?.draft.file === draft.file ? trial : null;
}

/** @type {(preview: Preview) => boolean} */
export const isNewStream = (preview) => preview.revision === 0;

/** @type {(draft: Draft, preview: Preview) => string[]} */
export const targetsIn = (draft, preview) => draft.targets ?? preview.variables.map((column) => column.name);

/** @type {(draft: Draft, preview: Preview, limits: Limits) => Promise<void>} */
export async function store(draft, preview, limits) {
  if (!draft.file) return;
  const stream = draft.stream.trim();
  await storeFile(stream, queryOf(draft), draft.file);
  const specs = isNewStream(preview) ? targetsIn(draft, preview).flatMap((name) => specOf(name, limits)) : [];
  if (specs.length) await changeVariables(stream, specs);
}

/** @type {(name: string, limits: Limits) => VariableChange[]} */
function specOf(name, limits) {
  const { low, high } = limits.get(name) ?? {};
  return low || high ? [{ name, spec_low: low ? Number(low) : null, spec_high: high ? Number(high) : null }] : [];
}
