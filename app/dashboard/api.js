// Talks to the service. Addresses are relative, so the page also works under a proxy's prefix.

const KEY = "assaycast-key";
const PATIENCE_MS = 10_000;

export const savedKey = () => sessionStorage.getItem(KEY) ?? localStorage.getItem(KEY);

export function saveKey(key, lasting = false) {
  (lasting ? localStorage : sessionStorage).setItem(KEY, key.trim());
}

export function forgetKey() {
  sessionStorage.removeItem(KEY);
  localStorage.removeItem(KEY);
}

/** A problem document. Its status is 0 if the service itself did not answer. */
export class Problem extends Error {
  constructor({ status = 0, detail = "The service can’t be reached.", errors = [] } = {}) {
    super(detail);
    Object.assign(this, { status, errors });
  }
}

export const streamPath = (name, route = "") => `streams/${encodeURIComponent(name)}${route}`;

async function request(method, path, query, body) {
  const pairs = Object.entries(query).flatMap(([name, values]) => [values].flat().map((value) => [name, value]));
  const search = new URLSearchParams(pairs.filter(([, value]) => value != null && value !== ""));
  if (!/^[ -~]*$/.test(savedKey())) throw new Problem({ status: 401 }); // no header could carry it
  let response, document;
  try {
    response = await fetch(`${path}?${search}`, {
      method,
      body,
      headers: { Authorization: `Bearer ${savedKey()}`, "Content-Type": "application/octet-stream" },
      // A service that hangs must not leave old numbers looking fresh. An upload may take its time.
      signal: method === "GET" ? AbortSignal.timeout(PATIENCE_MS) : null,
    });
    document = await response.json();
  } catch {
    throw new Problem();
  }
  if (!response.ok) throw new Problem(document);
  return { document, link: response.headers.get("Link") };
}

export const send = async (method, path, query = {}, body = null) =>
  (await request(method, path, query, body)).document;

export const get = (path, query) => send("GET", path, query);

/** Every page of a list. */
export async function list(path, query = {}) {
  const pages = [];
  let cursor = null;
  do {
    const { document, link } = await request("GET", path, { ...query, cursor });
    pages.push(document);
    cursor = link && new URL(link.match(/<(.*)>/)[1], location).searchParams.get("cursor");
  } while (cursor);
  return pages.flat();
}
