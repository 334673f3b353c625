// What a stream's pages share: the heading, the tabs and the period shown.

import { fill, h } from "./dom.js";
import { choice, link } from "./route.js";
import { statusBadge, troubleNotice } from "./status.js";
import { PlantClock, span } from "./times.js";

export const targetsOf = (stream) => stream.variables.filter((each) => each.role === "target" && !each.retired);

/** All that a page's controls and cards are built from. They are built anew when it changes. */
export const layoutOf = (stream) =>
  JSON.stringify([stream.interval, stream.timezone, stream.horizon, stream.variables]);

export function periodChoice(stream, usual) {
  const { interval } = new PlantClock(stream);
  return choice(
    "Period",
    "slots",
    [24, 48, 168, 720].map((slots) => [slots, span(slots * interval)]),
    usual,
  );
}

/** The `slots` up to an origin, and the horizon after it. Data may be years old, so no period is counted from now. */
export function periodAround(origin, slots, stream) {
  const { interval } = new PlantClock(stream);
  const [before, after] = [slots - 0.5, stream.horizon + 0.5].map((length) => Math.round(length * interval));
  return { from: Date.parse(origin) - before, to: Date.parse(origin) + after };
}

export function streamFrame(name, view, key) {
  const [status, facts, controls, troubles] = [h("span"), h("p.facts"), h("div.controls"), h("div.notices")];
  const tab = (text, to) =>
    h("a", { href: link({ stream: name, view: to }), "aria-current": to === view && "page" }, text);
  const tabs = [tab("Forecasts", null), tab("Models", "models"), key.scope !== "read" && tab("Add data", "upload")];
  const heading = h(
    "div.heading",
    h("div", h("div.title", h("h1", name), status), facts),
    h("nav.tabs", { "aria-label": "Stream" }, tabs),
    controls,
  );

  function draw(stream) {
    const clock = new PlantClock(stream);
    const words = [`Every ${clock.every}`, `${span(stream.horizon * clock.interval)} ahead`, `times in ${clock.zone}`];
    fill(status, statusBadge(stream.status));
    fill(facts, words.join(" · "), stream.training_due && " · training is due");
    fill(
      troubles,
      stream.health.filter((each) => !each.variable).map((each) => troubleNotice(each, clock)),
    );
  }
  return { elements: [heading, troubles], controls, draw };
}
