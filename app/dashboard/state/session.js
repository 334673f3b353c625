// Who is signed in. Any component reads it with `useContext(Session)`.

import { createContext } from "preact";
import { useLayoutEffect, useState } from "preact/hooks";
import { forgetKeys, savedKey, saveKey } from "../api/key.js";
import { amend } from "./address.js";

/** @import { Access } from "../api/types.js" */
/** @import { Address } from "./address.js" */

/**
 * @typedef {object} SessionState
 * @property {string | null} apiKey
 * @property {Access["scope"]} [scope]  Known once the service has accepted the key.
 * @property {boolean} refused  Whether the service turned the last key down.
 * @property {(key: string, lasting: boolean) => void} signIn
 * @property {() => void} signOut
 * @property {() => void} onRefusal
 */

export const Session = createContext(/** @type {SessionState} */ ({}));

/** @type {(address: Address) => SessionState} */
export function useSession({ key: linked }) {
  const [{ refused }, setOutcome] = useState({ refused: false });
  if (linked != null) saveKey(linked, false);
  useLayoutEffect(() => {
    if (linked != null) amend({ key: undefined });
  }, [linked]);

  return {
    apiKey: savedKey(),
    refused,
    signIn(key, lasting) {
      saveKey(key, lasting);
      setOutcome({ refused: false });
    },
    signOut() {
      forgetKeys();
      setOutcome({ refused: false });
    },
    onRefusal() {
      forgetKeys();
      setOutcome({ refused: true });
    },
  };
}
