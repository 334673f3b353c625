// One target: where it is, where it is heading, whether it will leave its spec, and how right its forecasts have been.

import { h } from "preact";
import { Chart } from "../../charts/chart.js";
import { forecastFigure } from "../../charts/forecast.js";
import { ABSENT, chance, count, figure, percent, signed, writerFor } from "../../format/numbers.js";
import { PlantClock, span } from "../../format/times.js";
import { html, scroller, table, wrapped } from "../../parts/html.js";
import { badge, gravest, levelOf, troubleNotices } from "../../parts/status.js";
import { asReported, flagOf, limitsOf, SIDES } from "../../plant/assays.js";
import { riskOf } from "../../plant/risk.js";
import { troublesOf } from "../../plant/stream.js";
import { linkWithin } from "../../state/address.js";

/** @import { Accuracy, Assay, Forecast, LastAssay, Stream } from "../../api/types.js" */
/** @import { Writer } from "../../format/numbers.js" */
/** @import { Markup } from "../../parts/html.js" */
/** @import { Address } from "../../state/address.js" */
/** @import { Target } from "./load.js" */
/** @typedef {Target & {last: LastAssay & {flag: string | null}, clock: PlantClock, write: Writer}} AssayedTarget */

const MOST_CAUSES = 3;
const MOST_FLAGS = 20;

/** @type {(stream: Stream, target: Target, address: Address) => Markup} */
export function targetCard(stream, target, address) {
  const { variable, past } = target;
  const clock = new PlantClock(stream);
  const troubles = troublesOf(stream, variable.name);
  const risk = riskOf(target, clock);
  const last = lastAssayOf(target);
  const level = gravest([risk.level, last?.side ? "alarm" : "calm", ...troubles.map(levelOf)]);
  const assayed = last && { ...target, last, clock, write: writerOf(target, last) };
  const modelLink = linkWithin(address, { view: "models", variable: variable.name });
  return html`
    <section key=${variable.name} class="card target ${level}" aria-label=${variable.name}>
      <div class="title">
        <h2>${variable.name}<small>${variable.unit}</small></h2>
        ${last && (risk.level === "calm" ? html`<span class="note">${risk.words}</span>` : badge(risk.level, risk.words))}
      </div>
      ${assayed && readings(assayed)}
      <div class="picture">${troubleNotices(troubles, clock)}${assayed && chart(assayed)}</div>
      <p class="trust">${last ? past && trustIn(past.accuracy, clock) : "No usable assay yet."}</p>
      ${assayed && numbersAndCauses(assayed, modelLink)}
    </section>`;
}

/**
 * One that only looks suspect still counts as the last. The list of assays tells its flag.
 * @type {(target: Target) => AssayedTarget["last"] | null}
 */
function lastAssayOf({ outlook: { last_assay: last }, past }) {
  const listed = past?.assays.findLast((assay) => assay.time === last?.time);
  return last && { ...last, flag: listed ? flagOf(listed) : null };
}

/** @type {(target: Target, last: LastAssay) => Writer} */
function writerOf({ variable, past }, last) {
  const sound = past?.assays.filter((assay) => !flagOf(assay)).map((assay) => assay.value) ?? [];
  return writerFor(sound.length ? sound : [last.value], limitsOf(variable));
}

/** @type {(target: AssayedTarget) => Markup} */
function chart({ variable, past, period, ...rest }) {
  if (!past || !period) return null;
  const subject = { ...past, ...rest, period, spec: variable };
  return h(Chart, { label: `Chart of ${variable.name}.`, figure: (look) => forecastFigure(subject, look) });
}

/** @type {(row: Forecast, write: Writer) => string} */
const bandOf = (row, write) => (row.lower == null ? ABSENT : `${write(row.lower)} to ${write(row.upper)}`);

/**
 * The last assay, the forecast for the present slot or else the next, and the farthest. None is about the past.
 * @type {(target: AssayedTarget) => Markup}
 */
function readings({ variable, coming, now, last, clock, write }) {
  /** @type {(kind: string, when: string, value: Markup, remark: Markup) => Markup} */
  const reading = (kind, when, value, remark) => html`
    <div class=${kind}><dt>${when}</dt><dd class="value">${value}</dd><dd class="note">${remark}</dd></div>`;

  /** @type {(row: Forecast) => Markup} */
  function ahead(row) {
    const when = row.time === now ? `Now, ${clock.slot(now)}` : clock.slot(row.time);
    if (row.model == null) return reading("ahead", when, ABSENT, "no model yet");
    const band = row.lower == null ? "no band yet" : bandOf(row, write);
    return reading("ahead", when, [!last.flag && arrow(row), write(row.value)], band);
  }

  const verdict = last.side ? badge("alarm", `${SIDES[last.side]} spec`) : "last assay";
  const remark = last.flag ? badge("caution", last.flag) : verdict;
  return html`
    <dl class="readings">
      ${reading("last", clock.slot(last.time), asReported(last, variable), remark)}
      ${coming.filter((_, place) => place === 0 || place === coming.length - 1).map(ahead)}
      ${!coming.length && reading("ahead", "Now", ABSENT, "no recent assay or tags")}
    </dl>`;
}

/**
 * A move of less than a quarter of the band is no trend.
 * @type {(row: Forecast) => Markup}
 */
function arrow({ value, last_value: last, lower, upper }) {
  if (value == null || last == null || lower == null || upper == null) return null;
  const trend = value > last ? ["↗", "rising"] : ["↘", "falling"];
  const [sign, word] = Math.abs(value - last) <= (upper - lower) / 4 ? ["→", "steady"] : trend;
  return html`<span class="arrow" role="img" aria-label=${word}>${sign}</span>`;
}

/** @type {(scores: Accuracy | undefined, clock: PlantClock) => Markup} */
function trustIn(scores, clock) {
  if (!scores?.count) return "No forecast in this period has met its assay yet.";
  const { source, mae, skill, horizon, tentative, left_out: leftOut } = scores;
  const kind = source === "live" ? "Live error" : "Held-out error (not live)";
  const when = horizon == null ? "just before each assay" : `at ${span(horizon * clock.interval)}`;
  const compared =
    skill != null && `, ${percent(Math.abs(skill))} ${skill < 0 ? "more" : "less"} than the last assay’s`;
  const size = `n\u00a0=\u00a0${scores.count}${source === "live" && leftOut ? `, and ${leftOut} left out` : ""}`;
  return html`<b>${kind} ${figure(mae, 2)}</b> ${when}${tentative ? ", too few to judge by" : compared} (${size})`;
}

/** @type {(target: AssayedTarget, modelLink: string) => Markup} */
function numbersAndCauses(target, modelLink) {
  const flagged = target.past?.assays.filter(flagOf) ?? [];
  return html`
    <details>
      <summary>Numbers and causes${flagged.length > 0 && ` · ${count(flagged.length, "flagged assay")}`}</summary>
      ${scroller(`Forecasts of ${target.variable.name}`, forecastTable(target))}
      <div>${flagged.length > 0 && flagTable(flagged, target.clock)}</div>
      <p><a href=${modelLink}>See the model</a></p>
    </details>`;
}

/** @type {(target: AssayedTarget) => Markup} */
function forecastTable({ variable, forecasts, coming, clock, write }) {
  /** @type {(row: Forecast) => Markup} */
  const causes = (row) =>
    Object.entries(row.contributions ?? {})
      .filter(([, move]) => write(move) !== write(0))
      .sort(([, a], [, b]) => Math.abs(b) - Math.abs(a))
      .slice(0, MOST_CAUSES)
      .map(([name, move]) => [name === variable.name ? "its own past" : name, signed(write(move))])
      .map(([name, move]) => html`<div>${wrapped(name)} ${move}</div>`);
  return table(
    ["Time", "Forecast", `${percent(forecasts[0]?.level)} band`, "Off spec", "Moved most by"],
    forecasts.map((row) => [
      coming.includes(row) ? clock.slot(row.time) : html`<span class="note">${clock.slot(row.time)}, past</span>`,
      write(row.value),
      bandOf(row, write),
      chance(row.p_off_spec),
      causes(row),
    ]),
  );
}

/** @type {(flagged: Assay[], clock: PlantClock) => Markup} */
function flagTable(flagged, clock) {
  return table(
    [flagged.length > MOST_FLAGS ? `Newest ${MOST_FLAGS} flagged` : "Flagged", "Assay", "Why"],
    flagged
      .slice(-MOST_FLAGS)
      .map((assay) => [clock.full(assay.time), `${assay.qualifier ?? ""}${assay.value}`, flagOf(assay)]),
  );
}
