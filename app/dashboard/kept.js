// Why a model says what it says: the variables and lags that it kept, and how much each variable moves its forecast.

import { h, table } from "./dom.js";
import { count, signed, writerFor } from "./numbers.js";
import { span } from "./times.js";

const FEWEST_LAGS = 12;
const MOST_DROPPED = 8;

export function lagMap(model, stream, clock) {
  const kept = new Map(model.inputs.map((input) => [input.variable, new Set()]));
  for (const { variable, lag } of model.inputs) kept.get(variable).add(lag);
  const dropped = stream.variables.filter((each) => !each.retired && !kept.has(each.name)).map((each) => each.name);
  const used = model.inputs.map((input) => input.lag);
  const [first, last] = [Math.min(0, ...used), Math.max(FEWEST_LAGS, ...used)];
  const lags = Array.from({ length: last - first + 1 }, (_, place) => first + place);

  const cell = (name, lag) =>
    kept.get(name)?.has(lag) && h("span.kept", { role: "img", "aria-label": `${name} at lag ${lag}` });
  const row = (name) => [h(kept.has(name) ? "b" : "span.note", name), ...lags.map((lag) => cell(name, lag))];
  const map = table(["Lag", ...lags], [...kept.keys(), ...dropped.slice(0, MOST_DROPPED)].map(row));
  map.className = "lags";
  const rest =
    dropped.length > MOST_DROPPED
      ? ` Nothing was kept of ${count(dropped.length - MOST_DROPPED, "more variable")}.`
      : "";
  const key = `A filled cell was kept. Lag 0 is the last assay’s slot, and each lag is ${span(clock.interval)} earlier.`;
  const own = model.method === "auto" && " The target’s own recent past is always used.";
  return [map, h("p.note", key, own, rest)];
}

export function causeBars(forecasts, clock) {
  const names = Object.keys(forecasts[0]?.contributions ?? {});
  if (!names.length) return h("p.facts", "Nothing yet: the forecast repeats the last assay.");
  const steps = [...new Set([0, (forecasts.length - 1) >> 1, forecasts.length - 1])].map((step) => forecasts[step]);
  const largest = Math.max(...steps.flatMap((row) => Object.values(row.contributions).map(Math.abs))) || 1;
  const write = writerFor([forecasts[0].last_value, forecasts[0].value]);
  const bar = (move) => {
    const width = (50 * Math.abs(move)) / largest;
    const style = { width: `${width}%`, marginLeft: `${move < 0 ? 50 - width : 50}%` };
    return h("div.move", h("span.track", h("span", { style })), h("span", signed(write(move))));
  };
  const label = (name) => (name === forecasts[0].variable ? `${name}, its own past` : name);
  const bars = table(
    ["", ...steps.map((row) => clock.slot(row.time))],
    [
      ["Last assay", ...steps.map((row) => write(row.last_value))],
      ...names.map((name) => [label(name), ...steps.map((row) => bar(row.contributions[name]))]),
      [h("b", "Forecast"), ...steps.map((row) => h("b", write(row.value)))],
    ],
  );
  return [h("p.facts", "An input’s part is what the forecast would lose without it."), h("div.scroller", bars)];
}
