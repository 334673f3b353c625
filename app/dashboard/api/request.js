// Talks to the service. Addresses are relative, so the page also works under a proxy's prefix.

import { forgetKey, keepAcceptedKey, savedKey } from "./key.js";

/** @import { ProblemDocument } from "./types.js" */
/** @typedef {Record<string, string | number | boolean | string[] | null | undefined>} Query */

const PATIENCE_MS = 10_000;
const FITS_A_HEADER = /^[ -~]+$/;

/** A problem document. Its status is 0 if the service itself did not answer. */
export class Problem extends Error {
  /** @param {Partial<ProblemDocument>} document */
  constructor({ status = 0, detail = "The service can’t be reached.", errors = [] } = {}) {
    super(detail);
    this.status = status;
    this.errors = errors;
  }
}

/**
 * Whatever was thrown, in a form that a page can show. Anything but a Problem is a fault of ours, and is logged.
 * @type {(thrown: unknown) => Problem}
 */
export function asProblem(thrown) {
  if (thrown instanceof Problem) return thrown;
  console.error(thrown);
  return new Problem({ detail: String(thrown) });
}

/** @type {(query: Query) => URLSearchParams} */
function searchOf(query) {
  const search = new URLSearchParams();
  for (const [name, values] of Object.entries(query)) {
    for (const value of [values].flat()) {
      if (value != null && value !== "") search.append(name, String(value));
    }
  }
  return search;
}

/**
 * @template Reply
 * @param {string} method
 * @param {string} path
 * @param {Query} query
 * @param {BodyInit} [body]
 * @returns {Promise<{reply: Reply, link: string | null}>}
 */
async function request(method, path, query, body) {
  const key = savedKey() ?? "";
  if (!FITS_A_HEADER.test(key)) {
    forgetKey(key);
    throw new Problem({ status: 401, detail: "No key is in force. Reload the page, and sign in." });
  }
  /** @type {() => never} */
  const unreachable = () => {
    throw new Problem();
  };
  const response = await fetch(`${path}?${searchOf(query)}`, {
    method,
    body,
    headers: { Authorization: `Bearer ${key}`, "Content-Type": "application/octet-stream" },
    // A service that hangs must not leave old numbers looking fresh. An upload may take its time.
    signal: method === "GET" ? AbortSignal.timeout(PATIENCE_MS) : null,
  }).catch(unreachable);
  const reply = await response.json().catch(unreachable);
  if (response.status === 401) forgetKey(key);
  if (!response.ok) throw new Problem(reply);
  keepAcceptedKey(key);
  return { reply, link: response.headers.get("Link") };
}

/**
 * @template Reply
 * @param {string} method
 * @param {string} path
 * @param {Query} query
 * @param {BodyInit} [body]
 * @returns {Promise<Reply>}
 */
export async function send(method, path, query = {}, body) {
  /** @type {{reply: Reply}} */
  const { reply } = await request(method, path, query, body);
  return reply;
}

/**
 * Every page of a list.
 * @template Row
 * @param {string} path
 * @param {Query} query
 * @returns {Promise<Row[]>}
 */
export async function list(path, query = {}) {
  /** @type {Row[][]} */
  const pages = [];
  /** @type {string | null} */
  let cursor = null;
  do {
    /** @type {{reply: Row[], link: string | null}} */
    const page = await request("GET", path, { ...query, cursor });
    pages.push(page.reply);
    const next = page.link?.match(/<(.*)>/)?.[1];
    cursor = next ? new URL(next, location.href).searchParams.get("cursor") : null;
  } while (cursor);
  return pages.flat();
}
