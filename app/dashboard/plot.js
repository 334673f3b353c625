// Plotly, fetched when the first chart needs it, and the look that all charts share.
//
// Plotly reads markup and templates in any text that it is given. So it is given numbers, times and our own words
// only: names and units stand in the page around a chart.

import { Problem } from "./api.js";
import { h } from "./dom.js";

let loading;
const drawn = new WeakMap();

function loadPlotly() {
  loading ??= new Promise((resolve, reject) => {
    function failed(event) {
      loading = null;
      event.target.remove();
      reject(new Problem());
    }
    document.head.append(
      h("script", { src: new URL("plotly.min.js", import.meta.url), onload: resolve, onerror: failed }),
    );
  });
  return loading;
}

/** The theme's colours, and the size of its text in pixels. */
export function look() {
  const style = getComputedStyle(document.documentElement);
  const names = ["ink", "muted", "rule", "grid", "card", "accent", "band", "beyond", "caution", "alarm"];
  const colours = Object.fromEntries(names.map((name) => [name, style.getPropertyValue(`--${name}`).trim()]));
  return { ...colours, em: parseFloat(style.fontSize), family: style.fontFamily };
}

export async function plot(element, traces, { xaxis, yaxis, margin, ...rest }) {
  await loadPlotly();
  if (!element.clientWidth) return;
  const { muted, ink, grid, rule, card, em, family } = look();
  const axis = {
    type: "linear",
    fixedrange: true,
    zeroline: false,
    gridcolor: grid,
    linecolor: rule,
    automargin: false,
  };
  const layout = {
    width: element.clientWidth,
    height: element.clientHeight,
    margin: { l: 3 * em, r: 0.5 * em, t: 0.5 * em, b: 2.7 * em, ...margin },
    font: { family, size: 0.78 * em, color: muted },
    paper_bgcolor: card,
    plot_bgcolor: card,
    showlegend: false,
    dragmode: false,
    hovermode: "closest",
    hoverlabel: { bgcolor: card, bordercolor: rule, font: { family, size: 0.85 * em, color: ink }, align: "left" },
    xaxis: { ...axis, showgrid: false, showline: true, ticks: "outside", tickcolor: rule, tickangle: 0, ...xaxis },
    yaxis: { ...axis, nticks: 6, ticklabelstandoff: 4, tickformat: ".7~g", ...yaxis },
    ...rest,
  };
  const picture = JSON.stringify([traces, layout]);
  if (drawn.get(element) === picture) return;
  drawn.set(element, picture);
  await Plotly.react(element, traces, layout, { displayModeBar: false });
}

/** A wall screen stays open for months, so charts that leave the page must let go of their memory. */
export function releaseCharts(within = document) {
  for (const element of within.querySelectorAll(".js-plotly-plot")) Plotly.purge(element);
}
