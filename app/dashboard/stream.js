// A stream's forecasts: a card for each target.

import { get, list, streamPath } from "./api.js";
import { targetCard } from "./card.js";
import { h } from "./dom.js";
import { layoutOf, periodAround, periodChoice, streamFrame, targetsOf } from "./frame.js";
import { percent } from "./numbers.js";
import { releaseCharts } from "./plot.js";
import { choice } from "./route.js";
import { PlantClock, span } from "./times.js";

const TARGETS_A_PAGE = 12;
const LEGEND = {
  assay: "Assay",
  forecast: "Forecast and its band",
  past: "Past forecast",
  spec: "Spec limit",
  outside: "Assay off spec",
  flagged: "Flagged assay",
};

export function streamPage(name, key) {
  const frame = streamFrame(name, null, key);
  const grid = h("div.targets");
  const legend = h(
    "ul.legend",
    { hidden: true },
    Object.entries(LEGEND).map(([mark, text]) => h(`li.${mark}`, text)),
  );
  let stream, layout, choices, cards, loaded;
  const chosen = (what) => Number(choices[what].control.value);

  async function load() {
    const fresh = await get(streamPath(name));
    if (layout !== layoutOf(fresh)) {
      [layout, choices, cards] = [layoutOf(fresh), choicesFor(fresh), null];
      frame.controls.replaceChildren(...Object.values(choices));
    }
    const forecasts = await get("predict", { stream: name, level: chosen("level"), explain: true });
    stream = fresh;
    const first = chosen("first");
    const targets = targetsOf(stream).slice(first, first + TARGETS_A_PAGE);
    if (!cards || cards[0]?.variable.name !== targets[0]?.name) {
      [cards, loaded] = [targets.map((variable) => targetCard(name, variable)), null];
      releaseCharts(grid);
      grid.replaceChildren(...cards.map((card) => card.element));
      if (!cards.length) grid.append(h("p.card.empty", "This stream has no target to forecast."));
    }

    // The past is read again only when something changed.
    const wanted = JSON.stringify([
      forecasts.map((row) => [row.revision, row.model]),
      chosen("slots"),
      chosen("ahead"),
    ]);
    try {
      if (loaded !== wanted) await Promise.all(cards.map((card) => loadPast(card, forecasts)));
      loaded = wanted;
    } finally {
      for (const card of cards) card.forecasts = forecasts.filter((row) => row.variable === card.variable.name);
    }
  }

  async function loadPast(card, forecasts) {
    const origin = forecasts.find((row) => row.variable === card.variable.name)?.origin;
    if (!origin) return;
    const period = periodAround(origin, chosen("slots"), stream);
    const query = { variable: card.variable.name, ...period };
    const [assays, record, [accuracy]] = await Promise.all([
      list(streamPath(name, "/assays"), query),
      list(streamPath(name, "/forecasts"), { ...query, horizon: chosen("ahead") }),
      get(streamPath(name, "/accuracy"), { ...query, horizon: chosen("ahead") }),
    ]);
    card.past = { period, assays, record, accuracy };
  }

  async function draw() {
    if (!stream || !cards) return;
    frame.draw(stream);
    legend.hidden = !cards.some((card) => card.past);
    await Promise.all(cards.map((card) => card.draw(stream)));
  }

  return { title: name, element: h("div", frame.elements, grid, legend), load, draw };
}

function choicesFor(stream) {
  const { interval } = new PlantClock(stream);
  const steps = Array.from({ length: stream.horizon }, (_, step) => [step + 1, `${span((step + 1) * interval)} ahead`]);
  const total = targetsOf(stream).length;
  const pages = Array.from({ length: Math.ceil(total / TARGETS_A_PAGE) }, (_, page) => page * TARGETS_A_PAGE);
  const page = (first) => [first, `${first + 1}–${Math.min(first + TARGETS_A_PAGE, total)} of ${total}`];
  const first = choice("Targets", "first", pages.map(page));
  first.hidden = pages.length < 2;
  return {
    first,
    slots: periodChoice(stream, 48),
    ahead: choice("Past forecasts", "ahead", steps),
    level: choice(
      "Band",
      "level",
      [0.5, 0.8, 0.9, 0.95].map((level) => [level, percent(level)]),
      0.9,
    ),
  };
}
