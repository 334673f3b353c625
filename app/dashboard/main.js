// Signs in, and opens the page that the address names.

import { h, render } from "preact";
import { useContext, useEffect, useErrorBoundary } from "preact/hooks";
import { getAccess } from "./api/routes.js";
import { ForecastsPage } from "./pages/forecasts/page.js";
import { ModelsPage } from "./pages/models/page.js";
import { OverviewPage } from "./pages/overview.js";
import { SignInPage } from "./pages/signin.js";
import { UploadPage } from "./pages/upload/page.js";
import { html } from "./parts/html.js";
import { Page } from "./parts/page.js";
import { useAddress } from "./state/address.js";
import { PAUSE_MS, usePolling } from "./state/polling.js";
import { Session, useSession } from "./state/session.js";

/** @import { Markup } from "./parts/html.js" */
/** @import { Address } from "./state/address.js" */

/** @returns {Markup} */
function App() {
  const { address, visit } = useAddress();
  const session = useSession(address, visit);
  // A new `key` makes Preact start the page afresh, with none of the last one's state.
  const page = session.apiKey ? h(SignedIn, { address, key: `${visit} ${session.apiKey}` }) : h(SignInPage, {});
  return h(Session, { value: session }, h(Recovering, { key: visit }, page));
}

/** @type {(props: {address: Address}) => Markup} */
function SignedIn({ address }) {
  const session = useContext(Session);
  const { answer: access, connection } = usePolling(getAccess, null, () => Infinity);
  if (!access) return h(Page, { connection }, html`<p class="empty">Loading…</p>`);
  return h(Session, { value: { ...session, scope: access.scope } }, pageAt(address));
}

/** @type {(address: Address) => Markup} */
function pageAt(address) {
  const { stream: name, view } = address;
  if (view === "upload") return h(UploadPage, { address });
  if (!name) return h(OverviewPage, {});
  return h(view === "models" ? ModelsPage : ForecastsPage, { name, address });
}

/**
 * Nobody reloads a wall screen. A page that cannot be drawn says why, and is started again.
 * @type {(props: {children?: Markup}) => Markup}
 */
function Recovering({ children }) {
  const [failure, retry] = useErrorBoundary((error) => console.error(error));
  useEffect(() => {
    const timer = failure && setTimeout(retry, PAUSE_MS);
    return () => clearTimeout(timer);
  }, [failure, retry]);
  return failure ? h(Page, { connection: { failure, freshAt: null } }) : children;
}

render(h(App, {}), /** @type {HTMLElement} */ (document.getElementById("app")));
