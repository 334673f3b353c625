// What surrounds every page: the bar at the top, and the warning when its numbers are not fresh.

import { useContext, useLayoutEffect, useRef } from "preact/hooks";
import { age } from "../format/times.js";
import { link } from "../state/address.js";
import { Session } from "../state/session.js";
import { toggleTheme, useTheme } from "../state/theme.js";
import { html } from "./html.js";
import { notice } from "./status.js";

/** @import { Connection } from "../state/polling.js" */
/** @import { Markup } from "./html.js" */

const OTHER_KEY = "That key is not in force, so this page uses the one that you had signed in with.";

/** @type {(props: {title?: string, connection?: Connection, children?: Markup}) => Markup} */
export function Page({ title, connection, children }) {
  const { apiKey, scope, refused, signOut } = useContext(Session);
  const theme = useTheme();
  const main = useRef(/** @type {HTMLElement | null} */ (null));
  useLayoutEffect(() => {
    document.title = title ? `${title} · assaycast` : "assaycast";
    /** @type {HTMLElement | null | undefined} */
    const first = main.current?.querySelector("[autofocus]");
    (first ?? main.current)?.focus({ preventScroll: true });
    scrollTo(0, 0);
  }, [title]);

  const { failure, freshAt, isBehind } = connection ?? {};
  const remarks = [
    freshAt && `These numbers are ${age(freshAt)} old.`,
    isBehind && "Your new choice will be shown when the service answers.",
    "The page keeps trying.",
  ];
  return html`
    <header class="top">
      <a class="brand" href="#"><img src="dashboard/icon.svg" alt="" />assaycast</a>
      <nav aria-label="Site" hidden=${!apiKey}>
        <a href="#">Streams</a>
        <a href=${link({ view: "upload" })} hidden=${!scope || scope === "read"}>Load a file</a>
      </nav>
      <span id="freshness">${freshAt && !failure && "Connected"}</span>
      <button class="quiet" type="button" onClick=${toggleTheme}>${theme === "dark" ? "Light" : "Dark"}</button>
      <button class="quiet" type="button" onClick=${signOut} hidden=${!apiKey}>Sign out</button>
    </header>
    <div id="outage" hidden=${!failure}>
      <strong role="alert">${failure?.message}</strong>
      <span> ${failure && remarks.filter(Boolean).join(" ")}</span>
    </div>
    <main ref=${main} tabindex="-1" class=${failure ? "out-of-date" : ""} aria-busy=${Boolean(isBehind)}>
      ${refused && scope && html`<div class="notices" role="status">${notice("caution", OTHER_KEY)}</div>`}
      ${children}
    </main>`;
}
