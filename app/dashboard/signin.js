// Asks for an API key.

import { saveKey } from "./api.js";
import { field, h } from "./dom.js";
import { notice } from "./status.js";

export function signInPage(signedIn, refusal) {
  const key = h("input", { type: "password", required: true, autofocus: true, autocomplete: "current-password" });
  const lasting = h("input", { type: "checkbox" });
  function submit(event) {
    event.preventDefault();
    saveKey(key.value, lasting.checked);
    signedIn();
  }
  const element = h(
    "form.card.sign-in",
    { onsubmit: submit },
    h("h1", "Sign in"),
    refusal && h("div", { role: "alert" }, notice("caution", refusal)),
    field("API key", key),
    h("label.tick", lasting, "Stay signed in on this computer"),
    h("button.primary", "Sign in"),
    h(
      "p.note",
      "The first start of the service shows an admin key. ",
      h("code", "assaycast keys create"),
      " makes more.",
    ),
  );
  return { title: "Sign in", element };
}
