// The routes that the dashboard uses. Pages reach the service through these alone.

import { list, send } from "./request.js";

/** @import * as Api from "./types.js" */

/** @type {(stream: string, route?: string) => string} */
const pathOf = (stream, route = "") => `streams/${encodeURIComponent(stream)}${route}`;

/** @type {() => Promise<Api.Access>} */
export const getAccess = () => send("GET", "key");

/**
 * Fails while the database is away.
 * @type {() => Promise<unknown>}
 */
export const checkReadiness = () => send("GET", "readyz");

/** @type {() => Promise<Api.Stream[]>} */
export const listStreams = () => list("streams");

/** @type {(stream: string) => Promise<Api.Stream>} */
export const getStream = (stream) => send("GET", pathOf(stream));

/** @type {(stream: string, variables: Api.VariableChange[]) => Promise<Api.Stream>} */
export const changeVariables = (stream, variables) => send("PATCH", pathOf(stream), {}, JSON.stringify({ variables }));

/** @type {(stream: string) => Promise<unknown>} */
export const retrain = (stream) => send("POST", pathOf(stream, "/retrain"));

/** @type {(query: Api.QueryOf<"/predict">) => Promise<Api.Forecast[]>} */
export const predict = (query) => send("GET", "predict", query);

/** @type {(stream: string, query: Api.QueryOf<"/streams/{stream}/assays">) => Promise<Api.Assay[]>} */
export const listAssays = (stream, query) => list(pathOf(stream, "/assays"), query);

/** @type {(stream: string, query: Api.QueryOf<"/streams/{stream}/forecasts">) => Promise<Api.PastForecast[]>} */
export const listPastForecasts = (stream, query) => list(pathOf(stream, "/forecasts"), query);

/** @type {(stream: string, query: Api.QueryOf<"/streams/{stream}/accuracy">) => Promise<Api.Accuracy[]>} */
export const getAccuracy = (stream, query) => send("GET", pathOf(stream, "/accuracy"), query);

/** @type {(stream: string, query: Api.QueryOf<"/streams/{stream}/models">) => Promise<Api.Model[]>} */
export const newestModels = (stream, query) => send("GET", pathOf(stream, "/models"), query);

/** @type {(stream: string, query: Api.UploadQuery, file: Blob) => Promise<Api.Preview>} */
export const previewFile = (stream, query, file) =>
  send("POST", pathOf(stream, "/assays"), { ...query, dry_run: true }, file);

/** @type {(stream: string, query: Api.UploadQuery, file: Blob) => Promise<Api.Receipt>} */
export const storeFile = (stream, query, file) => send("POST", pathOf(stream, "/assays"), query, file);
