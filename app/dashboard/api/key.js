// Where the browser keeps API keys. The first place that holds one gives the key in use.

const ITEM = "assaycast-key";

const PLACES = {
  // A link's key waits here until the service accepts it, so that an old link cannot displace a key that works.
  link: { storage: sessionStorage, item: `${ITEM}-from-link` },
  tab: { storage: sessionStorage, item: ITEM },
  computer: { storage: localStorage, item: ITEM },
};

/** @typedef {keyof typeof PLACES} Place */

/** @type {() => string | null} */
export function savedKey() {
  const keys = Object.values(PLACES).map(({ storage, item }) => storage.getItem(item));
  return keys.find(Boolean) ?? null;
}

/** @type {(key: string, place: Place) => void} */
export function saveKey(key, place) {
  PLACES[place].storage.setItem(PLACES[place].item, key.trim());
}

/**
 * Makes a link's key the tab's own. Any other key stays where it is.
 * @type {(key: string) => void}
 */
export function keepAcceptedKey(key) {
  const { storage, item } = PLACES.link;
  if (storage.getItem(item) !== key) return;
  saveKey(key, "tab");
  storage.removeItem(item);
}

/** @type {(key: string) => void} */
export function forgetKey(key) {
  for (const { storage, item } of Object.values(PLACES)) {
    if (storage.getItem(item) === key) storage.removeItem(item);
  }
}

/** @type {() => void} */
export function forgetEveryKey() {
  for (const { storage, item } of Object.values(PLACES)) storage.removeItem(item);
}
