// A chart on the page, in the look that all charts share.
//
// Plotly reads markup and templates in any text that it is given. So it is given numbers, times and our own words
// only: names and units stand in the page around a chart.

import { useLayoutEffect, useRef, useState } from "preact/hooks";
import { html } from "../parts/html.js";
import { useTheme } from "../state/theme.js";
import { loadPlotly } from "./plotly.js";

/** @import { Markup } from "../parts/html.js" */
/** @import { Plotly, Settings } from "./plotly.js" */

/**
 * @typedef {ReturnType<typeof lookOf>} Look
 *
 * @typedef {object} Figure
 * @property {Settings[]} traces
 * @property {Settings} xaxis
 * @property {Settings} yaxis
 * @property {Settings[]} [shapes]
 * @property {Settings[]} [annotations]
 */

const AWAITED = "The chart has not arrived yet. If this lasts, reload the page.";

/** @type {(props: {label: string, figure: (look: Look) => Figure}) => Markup} */
export function Chart({ label, figure }) {
  const place = useRef(/** @type {HTMLElement | null} */ (null));
  const drawn = useRef("");
  const [plotly, setPlotly] = useState(/** @type {Plotly | null} */ (null));
  const [, setSize] = useState("");
  useTheme();

  useLayoutEffect(() => {
    const element = place.current;
    if (!element || !plotly) return;
    const observer = new ResizeObserver(() => setSize(`${element.clientWidth}×${element.clientHeight}`));
    observer.observe(element);
    // A wall screen stays open for months, so a chart that leaves the page must let go of its memory.
    return () => {
      observer.disconnect();
      plotly.purge(element);
    };
  }, [plotly]);

  useLayoutEffect(() => {
    // Each poll draws the page again, and so tries again after a failure.
    if (!plotly) return void loadPlotly().then(setPlotly, () => {});
    if (!place.current?.clientWidth) return;
    const look = lookOf(place.current);
    const { traces, ...own } = figure(look);
    const layout = layoutOf(own, look);
    const picture = JSON.stringify([traces, layout]);
    if (drawn.current !== picture) plotly.react(place.current, traces, layout, { displayModeBar: false });
    drawn.current = picture;
  });

  if (!plotly) return html`<div key="awaited" class="chart awaited"><p class="note">${AWAITED}</p></div>`;
  return html`<div ref=${place} class="chart" role="img" aria-label="${label} Its numbers follow."></div>`;
}

/**
 * The room that a chart has, and the theme's colours and text. Sizes are in pixels.
 * @param {HTMLElement} element
 */
function lookOf(element) {
  const style = getComputedStyle(document.documentElement);
  /** @type {(name: string) => string} */
  const colour = (name) => style.getPropertyValue(`--${name}`).trim();
  return {
    width: element.clientWidth,
    height: element.clientHeight,
    em: parseFloat(style.fontSize),
    family: style.fontFamily,
    ink: colour("ink"),
    muted: colour("muted"),
    rule: colour("rule"),
    grid: colour("grid"),
    card: colour("card"),
    accent: colour("accent"),
    band: colour("band"),
    beyond: colour("beyond"),
    caution: colour("caution"),
    alarm: colour("alarm"),
  };
}

/** @type {(own: Omit<Figure, "traces">, look: Look) => Settings} */
function layoutOf({ xaxis, yaxis, ...marks }, { width, height, em, family, ink, muted, rule, grid, card }) {
  const axis = {
    type: "linear",
    fixedrange: true,
    zeroline: false,
    gridcolor: grid,
    linecolor: rule,
  };
  return {
    width,
    height,
    margin: { l: 2.8 * em, r: 0.5 * em, t: 0.5 * em, b: 2.7 * em },
    font: { family, size: 0.78 * em, color: muted },
    paper_bgcolor: card,
    plot_bgcolor: card,
    showlegend: false,
    dragmode: false,
    hovermode: "closest",
    hoverlabel: { bgcolor: card, bordercolor: rule, font: { family, size: 0.85 * em, color: ink }, align: "left" },
    xaxis: {
      ...axis,
      showgrid: false,
      showline: true,
      ticks: "outside",
      tickcolor: rule,
      tickangle: 0,
      automargin: false,
      ...xaxis,
    },
    yaxis: { ...axis, nticks: 6, ticklabelstandoff: 4, tickformat: ".7~g", automargin: "left", ...yaxis },
    ...marks,
  };
}
