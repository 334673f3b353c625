// Signs in, opens the page that the address names, and keeps it fresh.
//
// A page is `{title, element, load, draw}`. `load` asks the service and may fail; `draw` shows what is known.
// One that is costly to load adds `pause`, to be loaded less often.

import { Problem, forgetKey, get, saveKey, savedKey } from "./api.js";
import { fill, h } from "./dom.js";
import { modelsPage } from "./models.js";
import { overviewPage } from "./overview.js";
import { releaseCharts } from "./plot.js";
import { amend, refreshNow, route } from "./route.js";
import { signInPage } from "./signin.js";
import { streamPage } from "./stream.js";
import { watchTheme } from "./theme.js";
import { age } from "./times.js";
import { uploadPage } from "./upload.js";

const PAUSE_MS = 2000;

const part = (id) => document.getElementById(id);
let shown;

function open(refusal) {
  if (route().has("key")) {
    saveKey(route().get("key"));
    amend({ key: null });
  }
  part("menu").hidden = part("sign-out").hidden = !savedKey();
  if (!savedKey()) return show(signInPage(open, refusal));
  show({
    element: h("p.empty", "Loading…"),
    async load() {
      const key = await get("key");
      part("to-upload").hidden = key.scope === "read";
      if (shown === this) show(pageFor(key));
    },
  });
}

function pageFor(key) {
  const [stream, view] = [route().get("stream"), route().get("view")];
  if (view === "upload") return uploadPage(stream, key);
  if (!stream) return overviewPage(key);
  return (view === "models" ? modelsPage : streamPage)(stream, key);
}

function show(page) {
  shown = page;
  document.title = page.title ? `${page.title} · assaycast` : "assaycast";
  releaseCharts();
  part("page").replaceChildren(page.element);
  (page.element.querySelector("[autofocus]") ?? part("page")).focus({ preventScroll: true });
  scrollTo(0, 0);
  report(null, null);
  if (page.load) keepFresh(page);
}

async function keepFresh(page) {
  let freshAt = null;
  while (shown === page) {
    let wake;
    const woken = new Promise((resolve) => (wake = resolve));
    addEventListener("refresh", wake);
    let failure = await page.load().then(
      () => null,
      (error) => error,
    );
    if (shown === page) {
      if (failure?.status === 401) return signOut("That key is not in force. It may be mistyped or revoked.");
      try {
        await page.draw?.();
      } catch (error) {
        failure ??= error;
      }
    }
    if (!failure) freshAt = Date.now();
    if (shown === page) report(failure, freshAt);
    setTimeout(wake, Math.max(page.pause?.() ?? 0, PAUSE_MS));
    await woken;
    removeEventListener("refresh", wake);
  }
}

function report(failure, freshAt) {
  if (failure && !(failure instanceof Problem)) console.error(failure);
  part("outage").hidden = !failure;
  document.body.classList.toggle("out-of-date", Boolean(failure));
  fill(part("outage-cause"), failure?.message);
  fill(part("outage-age"), freshAt && `These numbers are ${age(freshAt)} old. `, "The page keeps trying.");
  fill(part("freshness"), freshAt && !failure && "Connected");
}

function signOut(refusal) {
  forgetKey();
  open(refusal);
}

// If it fails, so will the next refresh, which says why.
const redraw = () => shown?.draw?.()?.catch(() => {});

part("sign-out").addEventListener("click", () => signOut());
addEventListener("hashchange", () => open());
addEventListener("resize", redraw);
document.addEventListener("visibilitychange", () => document.hidden || refreshNow());
watchTheme(part("theme"), redraw);
open();
