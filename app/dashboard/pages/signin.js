// Asks for an API key.

import { h } from "preact";
import { useContext, useState } from "preact/hooks";
import { field, html } from "../parts/html.js";
import { Page } from "../parts/page.js";
import { notice } from "../parts/status.js";
import { useForm } from "../state/form.js";
import { Session } from "../state/session.js";

/** @import { Markup } from "../parts/html.js" */

const REFUSED = "That key is not in force. It may be mistyped or revoked.";
const BLANK = "That was only spaces. Enter an API key.";

/** @returns {Markup} */
export function SignInPage() {
  const { signIn, refused } = useContext(Session);
  const form = useForm({ key: "", lasting: false });
  const [complaint, setComplaint] = useState(refused ? REFUSED : "");

  /** @type {(event: Event) => void} */
  function submit(event) {
    event.preventDefault();
    if (form.values.key.trim()) return signIn(form.values.key, form.values.lasting);
    form.set({ key: "" });
    setComplaint(BLANK);
  }

  const key = html`<input type="password" required autofocus autocomplete="current-password" ...${form.bind("key")} />`;
  const content = html`
    <form class="card sign-in" onSubmit=${submit}>
      <h1>Sign in</h1>
      ${complaint && html`<div role="alert">${notice("caution", complaint)}</div>`}
      ${field("API key", key)}
      <label class="tick"><input type="checkbox" ...${form.bind("lasting")} />Stay signed in on this computer</label>
      <button class="primary">Sign in</button>
      <p class="note">
        The first start of the service shows an admin key. <code>assaycast keys create</code> makes more.
      </p>
    </form>`;
  return h(Page, { title: "Sign in" }, content);
}
