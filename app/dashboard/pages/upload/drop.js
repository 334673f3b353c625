// The place to drop or choose a file.

import { useState } from "preact/hooks";
import { html } from "../../parts/html.js";
import { controlOf } from "../../state/form.js";

/** @import { Markup } from "../../parts/html.js" */

/**
 * Gives the control, and the listeners that let a larger part of the page take a drop.
 * @type {(file: File | null, onFile: (file: File) => void, disabled: boolean) => {zone: Markup, listeners: object}}
 */
export function useFileDrop(file, onFile, disabled) {
  const [isOver, setIsOver] = useState(false);
  const [unopened, setUnopened] = useState("");

  /** @type {(chosen: File | undefined) => Promise<void>} */
  async function take(chosen) {
    if (!chosen || disabled) return;
    try {
      // A copy, so that what is stored is what was shown, even if the lab saves over the file meanwhile.
      onFile(new File([await chosen.arrayBuffer()], chosen.name));
      setUnopened("");
    } catch {
      setUnopened(`${chosen.name} can’t be opened. Choose a file, not a folder.`);
    }
  }

  /** @type {(event: Event) => Promise<void>} */
  async function pick(event) {
    const picker = controlOf(event);
    await take(picker.files?.[0]);
    picker.value = ""; // so that the same file can be chosen again
  }

  /** @type {(event: DragEvent) => void} */
  function drag(event) {
    event.preventDefault();
    setIsOver(event.type === "dragover");
    if (event.type === "drop") take(event.dataTransfer?.files[0]);
  }

  const hint = file ? "Drop or choose another file to replace it" : "CSV or xlsx, with a column of times";
  const zone = html`
    <label class="drop ${file ? "chosen" : ""} ${isOver ? "over" : ""}">
      <input type="file" disabled=${disabled} onChange=${pick} />
      <b>${file?.name ?? "Drop a lab file here, or choose one"}</b>
      <span class="note">${unopened || hint}</span>
    </label>`;
  return { zone, listeners: { onDragOver: drag, onDragLeave: drag, onDrop: drag } };
}
