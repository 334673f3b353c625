// What needs attention. Each level has a colour, a shape and words, so that none depends on colour alone.

import { h } from "./dom.js";

export const POSSIBLE = 0.2;
export const LIKELY = 0.5;

const SIGNS = { alarm: "■", caution: "▲", waiting: "○", calm: "✓" };
const STATUSES = {
  stale: ["caution", "Lab late"],
  degraded: ["caution", "Degraded"],
  warming_up: ["waiting", "Warming up"],
  ok: ["calm", "Forecasts OK"],
};

export const sign = (level) => h("span.sign", { "aria-hidden": "true" }, SIGNS[level]);

export const badge = (level, ...words) => h(`span.badge.${level}`, sign(level), h("span", words));

export const notice = (level, ...words) => h(`div.notice.${level}`, sign(level), h("div", words));

export const statusLevel = (status) => STATUSES[status][0];

export const statusBadge = (status) => badge(...STATUSES[status]);

export const riskLevel = (p) => (p >= LIKELY ? "alarm" : p >= POSSIBLE ? "caution" : "calm");

export const troubleNotice = (trouble, clock) => notice(statusLevel(trouble.status), clock.retell(trouble.message));
