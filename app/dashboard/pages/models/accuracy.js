// A target's errors at each horizon, beside those of repeating the last assay.

import { h } from "preact";
import { Chart } from "../../charts/chart.js";
import { errorsFigure, SOURCES } from "../../charts/errors.js";
import { count, percent, signed, writerFor } from "../../format/numbers.js";
import { span } from "../../format/times.js";
import { html, scroller, table } from "../../parts/html.js";
import { badge, notice } from "../../parts/status.js";

/** @import { Accuracy } from "../../api/types.js" */
/** @import { PlantClock } from "../../format/times.js" */
/** @import { Markup } from "../../parts/html.js" */

const HELD_OUT =
  "Figures marked “held out” come from assays that training set aside. Live ones replace them once there are enough to judge by.";
const LEFT_OUT = "Suspect assays, a stopped plant’s zeros and a historian’s repeats are left out.";
const HEADINGS = ["Ahead", "Source", "Forecasts", "Mean error", "Last assay’s", "Skill", "RMSE", "Bias", "In 90% band"];

/** @type {(scores: Accuracy[], clock: PlantClock) => Markup} */
export function accuracyPanel(scores, clock) {
  const scored = scores.filter((row) => row.count);
  const leftOut = Math.max(0, ...scores.map((row) => (row.source === "live" ? row.left_out : 0)));
  return html`
    <section class="card wide">
      <h2>Accuracy against the last assay</h2>
      <p class="facts">
        Mean absolute error by horizon. Skill is the share of the last assay’s error that the forecast saves.
      </p>
      <div class="notices">
        ${!scored.length && notice("waiting", "No forecast in this period has met its assay yet.")}
        ${scored.some((row) => row.source === "held_out") && notice("waiting", HELD_OUT)}
      </div>
      ${scored.length > 0 && chartAndTable(scored, clock)}
      ${leftOut > 0 && html`<p class="note">${LEFT_OUT} Here that is up to ${count(leftOut, "forecast")} a row.</p>`}
    </section>`;
}

/** @type {(row: Accuracy) => Markup} */
function skillOf({ skill, tentative }) {
  if (tentative) return html`<span class="note">too few</span>`;
  return (skill ?? 0) < -0.005 ? badge("caution", percent(skill)) : percent(skill);
}

/** @type {(scores: Accuracy[], clock: PlantClock) => Markup} */
function chartAndTable(scores, clock) {
  const largest = Math.max(...scores.map((row) => row.rmse ?? 0));
  const write = writerFor([Number(largest.toPrecision(3))]);
  const rows = scores.map((row) => [
    row.horizon == null ? "Just before each assay" : span(row.horizon * clock.interval),
    SOURCES[row.source],
    row.count,
    write(row.mae),
    write(row.last_value_mae),
    skillOf(row),
    write(row.rmse),
    signed(write(row.bias)),
    percent(row.coverage),
  ]);
  const figures = scroller("Accuracy by horizon", table(HEADINGS, rows));
  const byHorizon = scores.flatMap(({ horizon, ...row }) => (horizon == null ? [] : { ...row, horizon }));
  if (!byHorizon.length) return figures;
  return html`
    <div class="beside">
      <div>
        ${h(Chart, { label: "Mean error by horizon.", figure: (look) => errorsFigure(byHorizon, clock, write, look) })}
        <ul class="legend"><li class="model">Forecast</li><li class="spec">Repeating the last assay</li></ul>
      </div>
      ${figures}
    </div>`;
}
