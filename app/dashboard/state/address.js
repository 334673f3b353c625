// What is shown lives after the # of the address, so every view can be bookmarked and none of it reaches a log.

import { useState } from "preact/hooks";
import { useEvent } from "./events.js";

/**
 * @typedef {object} Address  Anyone can type one, so no part is trusted to make sense.
 * @property {string} [key]  An API key, in a link that signs in.
 * @property {string} [stream]
 * @property {string} [view]  `models` or `upload`. By default, the forecasts.
 * @property {string} [slots]  The period's length.
 * @property {string} [ahead]  The horizon of the past forecasts.
 * @property {string} [level]  The band's.
 * @property {string} [first]  The place of the first target on the page.
 * @property {string} [variable]  The target whose models are shown.
 * @property {string} [model]  The one whose map is shown. By default, the one that serves.
 * @property {string} [trainings]  How many are listed.
 */

const AMENDED = "address-amended";

/** @type {() => Address} */
const currentAddress = () => Object.fromEntries(new URLSearchParams(location.hash.slice(1)));

/** @type {(address: Address) => string} */
export const link = (address) => `#${new URLSearchParams(Object.entries(address).filter(([, part]) => part != null))}`;

/**
 * A link to another page of the same stream. It keeps what was chosen, so that the way back restores it.
 * @type {(address: Address, changes: Address) => string}
 */
export const linkWithin = (address, changes) =>
  link({ ...address, view: undefined, model: undefined, trainings: undefined, ...changes });

/**
 * Changes the address without opening the page anew.
 * @type {(changes: Address) => void}
 */
export function amend(changes) {
  history.replaceState(null, "", link({ ...currentAddress(), ...changes }));
  dispatchEvent(new Event(AMENDED));
}

/**
 * The address, and a number that rises each time that a link is followed.
 * @type {() => {address: Address, visit: number}}
 */
export function useAddress() {
  const [place, setPlace] = useState({ address: currentAddress(), visit: 0 });
  useEvent(window, AMENDED, () => setPlace(({ visit }) => ({ address: currentAddress(), visit })));
  useEvent(window, "hashchange", () => setPlace(({ visit }) => ({ address: currentAddress(), visit: visit + 1 })));
  return place;
}
