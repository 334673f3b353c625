// Plotly, fetched when the first chart needs it.

/**
 * @typedef {Record<string, unknown>} Settings  Plotly's own, for a trace, an axis, a shape and so on.
 *
 * @typedef {object} Plotly
 * @property {(element: HTMLElement, traces: Settings[], layout: Settings, config: Settings) => Promise<void>} react
 * @property {(element: HTMLElement) => void} purge
 */

/** @type {Promise<Plotly> | null} */
let loading = null;

/**
 * After a failure, the next call tries again.
 * @type {() => Promise<Plotly>}
 */
export function loadPlotly() {
  loading ??= new Promise((resolve, reject) => {
    const script = document.createElement("script");
    script.src = new URL("../plotly.min.js", import.meta.url).href;
    script.onload = () => resolve(Reflect.get(window, "Plotly"));
    script.onerror = () => {
      loading = null;
      script.remove();
      reject(new Error("Plotly did not arrive."));
    };
    document.head.append(script);
  });
  return loading;
}
