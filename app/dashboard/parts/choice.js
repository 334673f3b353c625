// A list whose choice is kept in the address.

import { amend } from "../state/address.js";
import { controlOf } from "../state/form.js";
import { field, html, options } from "./html.js";

/** @import { Address } from "../state/address.js" */
/** @import { Markup, Option } from "./html.js" */

/**
 * @typedef {object} Choice
 * @property {string} label
 * @property {keyof Address} part
 * @property {Option[]} offered
 * @property {string} [usual]  By default, the first that is offered.
 */

/**
 * What the address says, if that is on offer.
 * @type {(choice: Choice, address: Address) => string}
 */
export function chosen({ part, offered, usual }, address) {
  return offered.find(([value]) => value === address[part])?.[0] ?? usual ?? offered[0]?.[0] ?? "";
}

/** @type {(choice: Choice, address: Address) => Markup} */
export function choiceField(choice, address) {
  /** @type {(event: Event) => void} */
  const choose = (event) => amend({ [choice.part]: controlOf(event).value });
  const value = chosen(choice, address);
  // A closed list cannot wrap a long name, so its tooltip has the whole of it.
  const title = choice.offered.find(([each]) => each === value)?.[1];
  const list = html`<select value=${value} title=${title} onChange=${choose}>${options(choice.offered)}</select>`;
  return field(choice.label, list);
}
