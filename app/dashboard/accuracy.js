// A target's errors at each horizon, beside those of repeating the last assay.

import { fill, h, scroller, table } from "./dom.js";
import { percent, signed, writerFor } from "./numbers.js";
import { look, plot } from "./plot.js";
import { badge, notice } from "./status.js";
import { span } from "./times.js";

const SOURCES = { live: "live", held_out: "held out" };
const HELD_OUT =
  "Figures marked “held out” come from assays that training set aside. Live ones replace them as forecasts meet their assays.";
const HEADINGS = ["Ahead", "Source", "Forecasts", "Mean error", "Last assay’s", "Skill", "RMSE", "Bias", "In 90% band"];

export function accuracyPanel() {
  const [remark, numbers] = [h("div.notices"), scroller("Accuracy by horizon")];
  const chart = h("div.chart", { role: "img", "aria-label": "Mean error by horizon. Its numbers follow." });
  const legend = h("ul.legend", h("li.model", "Forecast"), h("li.spec", "Repeating the last assay"));
  const body = h("div.beside", h("div", chart, legend), numbers);
  const about = h(
    "p.facts",
    "Mean absolute error by horizon. Skill is the share of the last assay’s error that the forecast saves.",
  );
  const element = h("section.card.wide", h("h2", "Accuracy against the last assay"), about, remark, body);

  async function draw(scores, clock) {
    const scored = scores.filter((row) => row.count);
    body.hidden = !scored.length;
    fill(
      remark,
      !scored.length && notice("waiting", "No forecast in this period has met its assay yet."),
      scored.some((row) => row.source === "held_out") && notice("waiting", HELD_OUT),
    );
    if (!scored.length) return;
    const ahead = (row) => span(row.horizon * clock.interval);
    const write = writerFor([Number(Math.max(...scored.map((row) => row.rmse)).toPrecision(3))]);
    fill(
      numbers,
      table(
        HEADINGS,
        scored.map((row) => [ahead(row), ...cells(row, write)]),
      ),
    );

    const { accent, muted, em } = look();
    const trace = (column, color, dash) => ({
      x: scored.map((row) => row.horizon),
      y: scored.map((row) => row[column]),
      hovertext: scored.map((row) => `${write(row[column])} at ${ahead(row)}, ${SOURCES[row.source]}`),
      hoverinfo: "text",
      mode: "lines+markers",
      line: { color, dash, width: 0.13 * em },
      marker: { size: 0.4 * em, symbol: scored.map((row) => (row.source === "live" ? "circle" : "circle-open")) },
    });
    const every = Math.ceil((scored.length * 4 * em) / chart.clientWidth);
    const ticks = scored.filter((_, place) => place % every === 0);
    await plot(chart, [trace("last_value_mae", muted, "dash"), trace("mae", accent)], {
      xaxis: { tickvals: ticks.map((row) => row.horizon), ticktext: ticks.map(ahead) },
      yaxis: { rangemode: "tozero" },
    });
  }
  return { element, draw };
}

const cells = (row, write) => [
  SOURCES[row.source],
  row.count,
  write(row.mae),
  write(row.last_value_mae),
  row.skill < -0.005 ? badge("caution", percent(row.skill)) : percent(row.skill),
  write(row.rmse),
  signed(write(row.bias)),
  percent(row.coverage),
];
