// The steps from the last assay to the forecast, by variable.

import { signed, writerFor } from "../../format/numbers.js";
import { html, table, wrapped } from "../../parts/html.js";

/** @import { Forecast } from "../../api/types.js" */
/** @import { PlantClock } from "../../format/times.js" */
/** @import { Markup } from "../../parts/html.js" */

/** @type {(forecasts: Forecast[], limits: number[], clock: PlantClock) => Markup} */
export const causesPanel = (forecasts, limits, clock) =>
  html`<section class="card"><h2>What moves the forecast now</h2>${causeBars(forecasts, limits, clock)}</section>`;

/** @type {(forecasts: Forecast[], limits: number[], clock: PlantClock) => Markup} */
function causeBars(forecasts, limits, clock) {
  const [next] = forecasts;
  const names = Object.keys(next?.contributions ?? {});
  if (!next || !names.length) return html`<p class="facts">Nothing yet: the forecast repeats the last assay.</p>`;

  const farthest = forecasts.length - 1;
  const steps = forecasts.filter((_, place) => [0, Math.floor(farthest / 2), farthest].includes(place));
  const largest = Math.max(...steps.flatMap((row) => Object.values(row.contributions ?? {}).map(Math.abs))) || 1;
  const write = writerFor([next.last_value ?? 0, next.value ?? 0], limits);

  /** @type {(move?: number) => Markup} */
  function bar(move = 0) {
    const width = (50 * Math.abs(move)) / largest;
    const style = { width: `${width}%`, marginLeft: `${move < 0 ? 50 - width : 50}%` };
    return html`
      <div class="move"><span class="track"><span style=${style}></span></span><span>${signed(write(move))}</span></div>`;
  }

  const rows = [
    ["Last assay", ...steps.map((row) => write(row.last_value))],
    ...names.map((name) => [
      wrapped(name === next.variable ? `${name}, its own past` : name),
      ...steps.map((row) => bar(row.contributions?.[name])),
    ]),
    [html`<b>Forecast</b>`, ...steps.map((row) => html`<b>${write(row.value)}</b>`)],
  ];
  return html`
    <p class="facts">An input’s part is what the forecast would lose if that input stood at its mean.</p>
    <div class="scroller">${table(["", ...steps.map((row) => clock.slot(row.time))], rows)}</div>`;
}
