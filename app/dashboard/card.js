// One target: where it is, where it is heading, whether it will leave its spec, and how right its forecasts have been.

import { drawForecast, flagOf, flagOfLast, sideOf } from "./chart.js";
import { fill, h, scroller, table } from "./dom.js";
import { ABSENT, chance, count, figure, percent, signed, writerFor } from "./numbers.js";
import { link } from "./route.js";
import { LIKELY, POSSIBLE, badge, riskLevel, statusLevel, troubleNotice } from "./status.js";
import { PlantClock, span } from "./times.js";

const [MOST_CAUSES, MOST_FLAGS] = [3, 20];

/** The page sets `forecasts`, and `past` once there is an assay. */
export function targetCard(streamName, variable) {
  const [risk, readings, troubles, trust] = [h("span"), h("dl.readings"), h("div.notices"), h("p.trust")];
  const chart = h("div.chart", { role: "img", "aria-label": `Chart of ${variable.name}. Its numbers follow.` });
  const [numbers, flags, summary] = [scroller(`Forecasts of ${variable.name}`), h("div"), h("summary")];
  const model = h(
    "a",
    { href: link({ stream: streamName, view: "models", variable: variable.name }) },
    "See the model",
  );
  const details = h("details", summary, numbers, flags, h("p", model));
  const title = h("div.title", h("h2", variable.name, h("small", variable.unit)), risk);
  const element = h(
    "section",
    { "aria-label": variable.name },
    title,
    readings,
    h("div.picture", troubles, chart),
    trust,
    details,
  );
  const card = { variable, element, forecasts: [], past: null, draw };

  async function draw(stream) {
    const { forecasts, past } = card;
    const clock = new PlantClock(stream);
    const health = stream.health.filter((trouble) => trouble.variable === variable.name);
    const known = Boolean(forecasts[0]?.origin);
    const late = health.some((trouble) => trouble.code === "lab_late");
    const [level, words] = known ? riskOf(forecasts, variable, clock, late) : ["calm"];
    const troubled = health.some((trouble) => statusLevel(trouble.status) === "caution");
    element.className = `card target ${level === "calm" && troubled ? "caution" : level}`;
    fill(risk, level === "calm" ? h("span.note", words) : badge(level, words));
    fill(
      troubles,
      health.map((trouble) => troubleNotice(trouble, clock)),
    );
    readings.hidden = details.hidden = !known;
    chart.hidden = !known || !past;
    fill(trust, known ? past && trustIn(past.accuracy, clock) : "No usable assay yet.");
    if (!known) return;

    const sound = past?.assays.filter((assay) => !flagOf(assay)).map((assay) => assay.value);
    const write = writerFor(sound?.length ? sound : [forecasts[0].last_value]);
    const flagged = past?.assays.filter(flagOf) ?? [];
    fill(readings, readingsOf(forecasts, variable, clock, write, past && flagOfLast(past.assays, forecasts)));
    fill(summary, "Numbers and causes", flagged.length > 0 && ` · ${count(flagged.length, "flagged assay")}`);
    fill(numbers, forecastTable(forecasts, variable, clock, write));
    fill(flags, flagged.length > 0 && flagTable(flagged, clock));
    if (past) await drawForecast(chart, { ...past, forecasts, variable, clock, write });
  }
  return card;
}

function riskOf(forecasts, { spec_low: low, spec_high: high }, clock, late) {
  if (low == null && high == null) return ["calm", "No spec limits"];
  const known = forecasts.filter((row) => row.p_off_spec != null);
  if (!known.length) return ["calm", "Off-spec risk not known yet"];
  const highest = Math.max(...known.map((row) => row.p_off_spec));
  if (highest < POSSIBLE || late) return ["calm", `Off-spec risk ${late ? "was " : ""}${chance(highest)}`];
  // The operator needs to know when it starts, more than when it peaks.
  const first = known.find((row) => row.p_off_spec >= (highest >= LIKELY ? LIKELY : POSSIBLE));
  const side = low == null || (high != null && first.value > (low + high) / 2) ? "Above" : "Below";
  return [riskLevel(highest), `${side} spec at ${clock.slot(first.time)}: ${chance(first.p_off_spec)} risk`];
}

const bandOf = (row, write) => (row.lower == null ? ABSENT : `${write(row.lower)} to ${write(row.upper)}`);

function readingsOf(forecasts, variable, clock, write, flag) {
  const [next, farthest] = [forecasts[0], forecasts.at(-1)];
  const reading = (kind, label, value, remark) =>
    h(`div.${kind}`, h("dt", label), h("dd.value", value), h("dd.note", remark));
  const ahead = (row) =>
    row.model == null
      ? reading("ahead", clock.slot(row.time), ABSENT, "no model yet")
      : reading(
          "ahead",
          clock.slot(row.time),
          [!flag && arrow(row), write(row.value)],
          row.lower == null ? "no band yet" : bandOf(row, write),
        );
  const side = sideOf(next.last_value, variable);
  const remark = flag ? badge("caution", flag) : side ? badge("alarm", `${side} spec`) : "last assay";
  return [
    reading("last", clock.slot(next.origin), write(next.last_value), remark),
    ahead(next),
    farthest !== next && ahead(farthest),
  ];
}

/** A move of less than a quarter of the band is no trend. */
function arrow({ value, last_value: last, lower, upper }) {
  if (lower == null) return null;
  const [sign, word] =
    Math.abs(value - last) <= (upper - lower) / 4 ? ["→", "steady"] : value > last ? ["↗", "rising"] : ["↘", "falling"];
  return h("span.arrow", { role: "img", "aria-label": word }, sign);
}

function trustIn(scores, clock) {
  if (!scores?.count) return "No forecast in this period has met its assay yet.";
  const { source, mae, skill, horizon } = scores;
  const against = skill != null && `, ${percent(Math.abs(skill))} ${skill < 0 ? "more" : "less"} than the last assay’s`;
  const kind = source === "live" ? "Live error" : "Held-out error (not live)";
  return [
    h("b", `${kind} ${figure(mae, 2)}`),
    ` at ${span(horizon * clock.interval)}`,
    against,
    ` (n\u00a0=\u00a0${scores.count})`,
  ];
}

function forecastTable(forecasts, variable, clock, write) {
  const causes = (row) =>
    Object.entries(row.contributions ?? {})
      .filter(([, move]) => write(move) !== write(0))
      .sort(([, a], [, b]) => Math.abs(b) - Math.abs(a))
      .slice(0, MOST_CAUSES)
      .map(([name, move]) => h("div", `${name === variable.name ? "its own past" : name} ${signed(write(move))}`));
  return table(
    ["Time", "Forecast", `${percent(forecasts[0].level)} band`, "Off spec", "Moved most by"],
    forecasts.map((row) => [
      clock.slot(row.time),
      write(row.value),
      bandOf(row, write),
      chance(row.p_off_spec),
      causes(row),
    ]),
  );
}

function flagTable(flagged, clock) {
  const row = (assay) => [clock.full(assay.time), `${assay.qualifier ?? ""}${assay.value}`, flagOf(assay)];
  return table(
    [flagged.length > MOST_FLAGS ? `Newest ${MOST_FLAGS} flagged` : "Flagged", "Assay", "Why"],
    flagged.slice(-MOST_FLAGS).map(row),
  );
}
