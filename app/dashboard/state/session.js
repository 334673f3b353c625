// Who is signed in. Any component reads it with `useContext(Session)`.

import { createContext } from "preact";
import { useLayoutEffect, useState } from "preact/hooks";
import { forgetEveryKey, savedKey, saveKey } from "../api/key.js";
import { amend } from "./address.js";

/** @import { Access } from "../api/types.js" */
/** @import { Address } from "./address.js" */

/**
 * @typedef {object} SessionState
 * @property {string | null} apiKey
 * @property {Access["scope"]} [scope]  Known once the service has accepted the key.
 * @property {boolean} refused  Whether the service turned a key down on this page.
 * @property {(key: string, lasting: boolean) => void} signIn
 * @property {() => void} signOut
 * @property {() => void} onRefusal  The refused key is forgotten by then, so the next saved one takes over.
 */

export const Session = createContext(/** @type {SessionState} */ ({}));

/** @type {(address: Address, visit: number) => SessionState} */
export function useSession({ key: linked }, visit) {
  // Each change is a new object, so that the page is drawn again and the saved key read again.
  const [refusal, setRefusal] = useState(/** @type {{atVisit?: number}} */ ({}));
  if (linked != null) saveKey(linked, "link");
  useLayoutEffect(() => {
    if (linked != null) amend({ key: undefined });
  }, [linked]);

  return {
    apiKey: savedKey(),
    refused: refusal.atVisit === visit,
    signIn(key, lasting) {
      saveKey(key, lasting ? "computer" : "tab");
      setRefusal({});
    },
    signOut() {
      forgetEveryKey();
      setRefusal({});
    },
    onRefusal: () => setRefusal({ atVisit: visit }),
  };
}
