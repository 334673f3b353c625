// Drop a lab file, see what was understood, and confirm. Nothing is stored before that.

import { send, streamPath } from "./api.js";
import { field, fill, h } from "./dom.js";
import { count } from "./numbers.js";
import { previewPanel } from "./preview.js";
import { readingOptions } from "./reading.js";
import { link } from "./route.js";
import { notice } from "./status.js";

const EXAMPLE = "time,CaO [%],SiO2 [%]\n2026-03-01 08:00,11.2,8.41\n2026-03-01 09:00,11.3,8.38";

export function uploadPage(stream, key) {
  const name = h("input", { value: stream, required: true, maxlength: 200, onchange: () => check() });
  const picker = h("input", { type: "file", onchange: () => take(picker.files[0]) });
  const [prompt, hint] = [
    h("b", "Drop a lab file here, or choose one"),
    h("span.note", "CSV or xlsx, with a column of times"),
  ];
  const drop = h("label.drop", picker, prompt, hint);
  const reading = readingOptions(() => check());
  const preview = previewPanel(() => check());
  const progress = h("span.note", { role: "status" });
  const confirm = h("button.primary", { type: "button", disabled: true, hidden: true, onclick: store });
  const about = h("div.stack", { hidden: true }, h("div.fields", field("Stream", name)), reading.element);
  const actions = h("div.actions", confirm, progress);
  const example = h(
    "div.note",
    h("p", "A file as your lab exports it will usually do. The plainest looks like this:"),
    h("pre", EXAMPLE),
  );
  const first = h("section.card", h("h1", "Load a lab file"), drop, example, about);
  const element = h(
    "div.steps",
    { ondragover: hover, ondragleave: hover, ondrop: hover },
    first,
    preview.element,
    actions,
  );
  let file, suggested, isNew;
  let turn = 0; // answers may come out of order, and only the newest counts

  function hover(event) {
    event.preventDefault();
    drop.classList.toggle("over", event.type === "dragover");
    if (event.type === "drop" && !about.inert) take(event.dataTransfer.files[0]);
  }

  async function take(chosen) {
    if (!chosen) return;
    try {
      // A copy, so that what is stored is what was shown, even if the lab saves over the file meanwhile.
      file = new Blob([await chosen.arrayBuffer()]);
    } catch {
      return fill(hint, `${chosen.name} can’t be opened. Choose a file, not a folder.`);
    }
    picker.value = "";
    if (!name.value || name.value === suggested) name.value = suggested = chosen.name.replace(/\.[^.]*$/, "").trim();
    fill(prompt, chosen.name);
    fill(hint, "Drop or choose another file to replace it");
    drop.classList.add("chosen");
    [example.hidden, about.hidden] = [true, false];
    preview.forget();
    check();
  }

  function post(query) {
    const all = { ...reading.query(), create: key.scope === "admin", ...query };
    return send("POST", streamPath(name.value.trim(), "/assays"), all, file);
  }

  function settle(words, canConfirm = false) {
    fill(progress, words);
    confirm.disabled = !canConfirm;
  }

  async function check() {
    const mine = ++turn;
    if (!/^(?!\.\.?$)[^/]+$/.test(name.value.trim())) return settle("Give the stream a name, with no slash in it.");
    if (preview.targets()?.length === 0) return settle("Tick at least one column to forecast.");
    settle("Reading the file…");
    try {
      const receipt = await post({ dry_run: true, targets: preview.targets() });
      if (mine !== turn) return;
      isNew = receipt.revision === 0;
      reading.showRejected(receipt);
      preview.show(receipt, isNew);
      const changes = receipt.stored + receipt.corrected;
      confirm.hidden = false;
      confirm.textContent = isNew ? "Create the stream and forecast" : `Store ${count(changes, "value")}`;
      settle(
        changes ? "Nothing is stored until you confirm." : "The stream has all of these values already.",
        changes > 0,
      );
    } catch (error) {
      if (mine !== turn) return;
      // The columns that were ticked may not be columns any more, when the file is read another way.
      if (error.errors?.[0]?.field === "targets" && preview.targets()) return (preview.forget(), check());
      preview.element.hidden = confirm.hidden = true;
      reading.showRefusal(error);
      settle();
    }
  }

  async function store() {
    if (!preview.isValid()) return;
    const stream = name.value.trim();
    about.inert = preview.element.inert = picker.disabled = true;
    settle("Storing…");
    try {
      await post({ targets: preview.targets() });
      const variables = preview.specs();
      if (variables.length) await send("PATCH", streamPath(stream), {}, JSON.stringify({ variables }));
      if (element.isConnected) location.hash = link({ stream });
    } catch (error) {
      reading.showRefusal(error);
      settle("That did not finish. It is safe to try again.", true);
    }
    about.inert = preview.element.inert = picker.disabled = false;
  }

  if (key.scope === "read")
    first.replaceChildren(h("h1", "Load a lab file"), notice("waiting", "This key may only read."));
  return { title: "Load a lab file", element };
}
