// Where the browser keeps the API key: for this tab, or for every tab if the user stays signed in.

const ITEM = "assaycast-key";

/** @type {() => string | null} */
export const savedKey = () => sessionStorage.getItem(ITEM) ?? localStorage.getItem(ITEM);

/** @type {(key: string, lasting: boolean) => void} */
export function saveKey(key, lasting) {
  (lasting ? localStorage : sessionStorage).setItem(ITEM, key.trim());
}

/** @type {() => void} */
export function forgetKeys() {
  sessionStorage.removeItem(ITEM);
  localStorage.removeItem(ITEM);
}
