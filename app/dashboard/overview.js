// Every stream, with trouble first.

import { list } from "./api.js";
import { field, fill, h } from "./dom.js";
import { chance, count, figure } from "./numbers.js";
import { link } from "./route.js";
import { badge, riskLevel, statusBadge, statusLevel } from "./status.js";
import { PlantClock, age } from "./times.js";

const STREAMS_AT_ONCE = 50;
const TARGETS_A_STREAM = 6;
const PAUSE_MS_A_STREAM = 15;
const GRAVEST_FIRST = ["alarm", "caution", "waiting", "calm"];

// The risk in a forecast from a late lab's last assay may be long past, so it raises no alarm.
const riskOf = (stream, target) =>
  stream.health.some((trouble) => trouble.code === "lab_late" && trouble.variable === target.variable)
    ? "calm"
    : riskLevel(target.p_off_spec);

function levelOf(stream) {
  const levels = [
    ...stream.health.map((trouble) => statusLevel(trouble.status)),
    ...stream.outlook.map((target) => riskOf(stream, target)),
  ];
  return GRAVEST_FIRST.find((level) => levels.includes(level)) ?? "calm";
}

export function overviewPage(key) {
  let streams = null;
  let most = STREAMS_AT_ONCE;
  const search = h("input", { type: "search", oninput: draw });
  const [tally, rows] = [h("p.facts"), h("ul.streams")];
  const more = h("button", { hidden: true, onclick: () => ((most += STREAMS_AT_ONCE), draw()) });

  async function load() {
    const gravity = (stream) => GRAVEST_FIRST.indexOf(stream.level);
    streams = (await list("streams")).map((stream) => ({ ...stream, level: levelOf(stream) }));
    streams.sort((a, b) => gravity(a) - gravity(b));
  }

  function draw() {
    if (!streams) return;
    const found = streams.filter((stream) => stream.name.toLowerCase().includes(search.value.toLowerCase()));
    const troubled = streams.filter((stream) => ["alarm", "caution"].includes(stream.level)).length;
    const needs = troubled ? `${troubled} need${troubled === 1 ? "s" : ""} attention` : "none needs attention";
    fill(tally, streams.length > 0 && `${count(streams.length, "stream")}, ${needs}`);
    fill(rows, found.slice(0, most).map(row), !found.length && h("li.card.empty", nothing(streams, key)));
    more.hidden = found.length <= most;
    more.textContent = `Show more (${found.length - most} left)`;
  }

  const heading = h(
    "div.heading",
    h("div", h("h1", "Streams"), tally),
    h("div.controls", field("Find a stream", search)),
  );
  const pause = () => PAUSE_MS_A_STREAM * (streams?.length ?? 0);
  return { title: "Streams", element: h("div.narrow", heading, rows, more), load, draw, pause };
}

function nothing(streams, key) {
  if (streams.length) return "No stream has that in its name.";
  if (key.scope !== "admin") return "This key reaches no stream yet.";
  return [
    h("h2", "No streams yet"),
    h("p", "Start from the history that your lab already keeps, as a CSV or Excel file."),
    h("a.button.primary", { href: link({ view: "upload" }) }, "Load a lab file"),
  ];
}

function row(stream) {
  const clock = new PlantClock(stream);
  const newest = Math.max(...stream.outlook.map((target) => Date.parse(target.origin) || -Infinity));
  const first = stream.health.find((trouble) => statusLevel(trouble.status) === "caution") ?? stream.health[0];
  const gravity = (target) => GRAVEST_FIRST.indexOf(riskOf(stream, target));
  const targets = [...stream.outlook].sort((a, b) => gravity(a) - gravity(b));
  const units = new Map(stream.variables.map((variable) => [variable.name, variable.unit]));
  return h(
    `li.card.${stream.level}`,
    h(
      "div",
      h("h2", h("a", { href: link({ stream: stream.name }) }, stream.name)),
      h("p.facts", `Every ${clock.every} · `, isFinite(newest) ? `last assay ${age(newest)} ago` : "no assays yet"),
    ),
    h(
      "ul.latest",
      targets
        .slice(0, TARGETS_A_STREAM)
        .map((target) => latest(target, units.get(target.variable), riskOf(stream, target))),
      targets.length > TARGETS_A_STREAM && h("li.note", `and ${targets.length - TARGETS_A_STREAM} more`),
    ),
    h(
      "p.health",
      statusBadge(first?.status ?? stream.status),
      first && h("span", clock.retell(first.message)),
      stream.health.length > 1 && h("span.note", `And ${stream.health.length - 1} more.`),
    ),
  );
}

function latest(target, unit, level) {
  return h(
    "li",
    h("span.label", target.variable),
    h("span.value", figure(target.last_value, 4), target.last_value != null && h("small", unit)),
    level !== "calm" && badge(level, `${chance(target.p_off_spec)} off-spec risk`),
  );
}
