// What needs attention. Each level has a colour, a shape and words, so that none depends on colour alone.

import { html } from "./html.js";

/** @import { Status, Stream, Trouble } from "../api/types.js" */
/** @import { PlantClock } from "../format/times.js" */
/** @import { Markup } from "./html.js" */
/** @typedef {"alarm" | "caution" | "waiting" | "calm"} Level */

/** @type {Level[]} */
const GRAVEST_FIRST = ["alarm", "caution", "waiting", "calm"];
const SIGNS = { alarm: "■", caution: "▲", waiting: "○", calm: "✓" };

/** @type {Record<Status, {level: Level, words: string}>} */
const STATUSES = {
  stale: { level: "caution", words: "Lab late" },
  degraded: { level: "caution", words: "Degraded" },
  warming_up: { level: "waiting", words: "Warming up" },
  ok: { level: "calm", words: "Forecasts OK" },
};

/** @type {(levels: Level[]) => Level} */
export const gravest = (levels) => GRAVEST_FIRST.find((level) => levels.includes(level)) ?? "calm";

/** @type {(a: {level: Level}, b: {level: Level}) => number} */
export const byGravity = (a, b) => GRAVEST_FIRST.indexOf(a.level) - GRAVEST_FIRST.indexOf(b.level);

/** @type {(level: Level) => boolean} */
export const needsAttention = (level) => level === "alarm" || level === "caution";

/** @type {(trouble: Trouble) => Level} */
export const levelOf = (trouble) => STATUSES[trouble.status].level;

/** @type {(trouble: Trouble) => string} */
export const statusWords = (trouble) => STATUSES[trouble.status].words;

/** @type {(level: Level) => Markup} */
const sign = (level) => html`<span class="sign" aria-hidden="true">${SIGNS[level]}</span>`;

/** @type {(level: Level, words: Markup) => Markup} */
export const badge = (level, words) => html`<span class="badge ${level}">${sign(level)}<span>${words}</span></span>`;

/** @type {(level: Level, words: Markup) => Markup} */
export const notice = (level, words) => html`<div class="notice ${level}">${sign(level)}<div>${words}</div></div>`;

/** @type {(stream: Stream) => boolean} */
export const isOffSpec = (stream) => stream.outlook.some((outlook) => outlook.last_assay?.in_spec === false);

/**
 * Sound forecasts are no news beside an assay that is off spec, and "OK" would be read as said of the plant.
 * @type {(stream: Stream, status?: Status) => Markup}
 */
export function streamBadges(stream, status = stream.status) {
  const ofForecasts = badge(STATUSES[status].level, STATUSES[status].words);
  return isOffSpec(stream) ? [badge("alarm", "Last assay off spec"), " ", status !== "ok" && ofForecasts] : ofForecasts;
}

/** @type {(troubles: Trouble[], clock: PlantClock) => Markup} */
export const troubleNotices = (troubles, clock) =>
  html`<div class="notices">${troubles.map((each) => notice(levelOf(each), clock.retell(each.message)))}</div>`;
