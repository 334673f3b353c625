// Drop a lab file, see what was understood, and confirm. Nothing is stored before that.

import { h } from "preact";
import { useContext, useEffect, useRef, useState } from "preact/hooks";
import { asProblem } from "../../api/request.js";
import { count } from "../../format/numbers.js";
import { field, html } from "../../parts/html.js";
import { Page } from "../../parts/page.js";
import { notice } from "../../parts/status.js";
import { link, linkWithin } from "../../state/address.js";
import { useForm } from "../../state/form.js";
import { Session } from "../../state/session.js";
import { EMPTY_DRAFT, isNewStream, objectionTo, store, useTrial } from "./draft.js";
import { useFileDrop } from "./drop.js";
import { previewPanel } from "./preview.js";
import { ReadingOptions } from "./reading.js";

/** @import { Problem } from "../../api/request.js" */
/** @import { Preview } from "../../api/types.js" */
/** @import { Markup } from "../../parts/html.js" */
/** @import { Address } from "../../state/address.js" */
/** @import { Draft, Limits, Trial } from "./draft.js" */
/** @typedef {{draft: Draft, refusal?: Problem}} Storing  It is under way until it has a refusal. */

const TITLE = "Load a lab file";
const EXAMPLE = html`
  <div class="note">
    <p>A file as your lab exports it will usually do. The plainest looks like this:</p>
    <pre>${"time,CaO [%],SiO2 [%]\n2026-03-01 08:00,11.2,8.41\n2026-03-01 09:00,11.3,8.38"}</pre>
  </div>`;
const READ_ONLY = html`
  <div class="steps">
    <section class="card"><h1>${TITLE}</h1>${notice("waiting", "This key may only read.")}</section>
  </div>`;

/** @type {(props: {address: Address}) => Markup} */
export function UploadPage({ address }) {
  const { scope } = useContext(Session);
  return h(Page, { title: TITLE }, scope === "read" ? READ_ONLY : h(Steps, { address, create: scope === "admin" }));
}

/** @type {(props: {address: Address, create: boolean}) => Markup} */
function Steps({ address, create }) {
  const form = useForm({ ...EMPTY_DRAFT, stream: address.stream ?? "", create });
  const draft = form.settled;
  const trial = useTrial(draft);
  const [limits, setLimits] = useState(/** @type {Limits} */ (new Map()));
  const [lastStoring, setStoring] = useState(/** @type {Storing | null} */ (null));
  const storing = lastStoring?.draft === draft ? lastStoring : null;
  const isBusy = Boolean(storing && !storing.refusal);
  const steps = useRef(/** @type {HTMLElement | null} */ (null));
  const drop = useFileDrop(draft.file, takeFile, isBusy);

  // The columns that were ticked may not be columns any more, when the file is read another way.
  const targetsAreGone = trial?.refusal?.errors[0]?.field === "targets" && draft.targets !== null;
  useEffect(() => {
    if (targetsAreGone) form.set({ targets: null });
  });

  /** @type {(file: File) => void} */
  function takeFile(file) {
    const { stream } = form.values;
    const wasSuggested = stream !== address.stream && stream === nameFrom(draft.file);
    form.set({ file, stream: !stream || wasSuggested ? nameFrom(file) : stream, targets: null });
    setLimits(new Map());
  }

  /** @type {(preview: Preview) => Promise<void>} */
  async function confirm(preview) {
    const inputs = [...(steps.current?.querySelectorAll("input") ?? [])];
    if (!inputs.every((input) => input.reportValidity())) return;
    setStoring({ draft });
    try {
      await store(draft, preview, limits);
      const stream = draft.stream.trim();
      const isStillOpen = steps.current !== null;
      if (isStillOpen) location.hash = stream === address.stream ? linkWithin(address, {}) : link({ stream });
    } catch (thrown) {
      setStoring({ draft, refusal: asProblem(thrown) });
    }
  }

  const preview = trial?.preview;
  const { words, mayConfirm } = progressOf(draft, trial, storing);
  const about = html`
    <div class="stack" inert=${isBusy}>
      <div class="fields">${field("Stream", html`<input required maxlength="200" ...${form.bind("stream")} />`)}</div>
      ${h(ReadingOptions, { form, preview, refusal: storing?.refusal ?? trial?.refusal })}
    </div>`;
  const button =
    preview &&
    html`
      <button class="primary" type="button" disabled=${!mayConfirm} onClick=${() => confirm(preview)}>
        ${isNewStream(preview) ? "Create the stream and forecast" : `Store ${count(changesIn(preview), "value")}`}
      </button>`;
  return html`
    <div class="steps" ref=${steps} ...${drop.listeners}>
      <section class="card"><h1>${TITLE}</h1>${drop.zone}${draft.file ? about : EXAMPLE}</section>
      ${preview && previewPanel(preview, { form, limits, setLimits }, isBusy)}
      <div class="actions">${button}<span class="note" role="status">${words}</span></div>
    </div>`;
}

/** @type {(file: File | null) => string} */
const nameFrom = (file) => file?.name.replace(/\.[^.]*$/, "").trim() ?? "";

/** @type {(preview: Preview) => number} */
const changesIn = (preview) => preview.stored + preview.corrected;

/** @type {(draft: Draft, trial: Trial | null, storing: Storing | null) => {words?: string, mayConfirm?: boolean}} */
function progressOf(draft, trial, storing) {
  if (!draft.file) return {};
  if (storing?.refusal) return { words: "That did not finish. It is safe to try again.", mayConfirm: true };
  if (storing) return { words: "Storing…" };
  if (trial?.draft !== draft) return { words: objectionTo(draft) ?? "Reading the file…" };
  if (!trial.preview) return {};
  if (!changesIn(trial.preview)) return { words: "The stream has all of these values already." };
  return { words: "Nothing is stored until you confirm.", mayConfirm: true };
}
