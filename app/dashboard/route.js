// What is shown lives after the # of the address, so every view can be bookmarked and none of it reaches a log.

import { field, h, options } from "./dom.js";

export const route = () => new URLSearchParams(location.hash.slice(1));

export const link = (parts) => `#${new URLSearchParams(Object.entries(parts).filter(([, value]) => value != null))}`;

export const refreshNow = () => dispatchEvent(new Event("refresh"));

/** Changes the address without opening the page anew. */
export function amend(changes) {
  history.replaceState(null, "", link({ ...Object.fromEntries(route()), ...changes }));
  refreshNow();
}

/** A labelled list whose choice is kept in the address. Read it from `.control.value`. */
export function choice(label, name, pairs, usual = pairs[0]?.[0]) {
  const select = h("select", { onchange: () => amend({ [name]: select.value }) }, options(pairs));
  select.value = pairs.some(([value]) => String(value) === route().get(name)) ? route().get(name) : usual;
  return field(label, select);
}
