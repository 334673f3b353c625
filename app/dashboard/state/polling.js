// Keeps what a page knows of the service fresh.

import { useContext, useEffect, useRef, useState } from "preact/hooks";
import { asProblem } from "../api/request.js";
import { useEvent } from "./events.js";
import { Session } from "./session.js";

export const PAUSE_MS = 2000;
const NOTHING_YET = { answer: null, answered: null, failure: null, freshAt: null };

/**
 * @typedef {object} Connection
 * @property {Error | null} failure  Why the answer is not fresh.
 * @property {number | null} freshAt  When it last was.
 * @property {boolean} [isBehind]  Whether the answer is to an earlier question.
 */

/**
 * @template Question, Answer
 * @typedef {object} Polled
 * @property {Answer | null} answer
 * @property {Question} shown  What the controls should show: while the service fails, what the answer is an answer to.
 * @property {Connection} connection
 * @property {() => void} refresh
 */

/**
 * Calls `load` again and again, one call at a time, and at once when the question changes.
 *
 * The last answer stays until there is another. `load` is given it, to keep the parts that still hold. A `load` that
 * throws leaves it as it is; one that got only some of what it wanted returns that, with a `failure`.
 *
 * @template Question
 * @template {object} Answer
 * @param {(question: Question, last: Answer | null) => Promise<Answer & {failure?: Error | null}>} load
 * @param {Question} question  Compared by its JSON.
 * @param {(answer: Answer) => number} pauseAfter  In milliseconds. With Infinity, one answer is enough.
 * @returns {Polled<Question, Answer>}
 */
export function usePolling(load, question, pauseAfter = () => PAUSE_MS) {
  const { onRefusal } = useContext(Session);
  const [known, setKnown] = useState(
    /** @type {{answer: Answer | null, answered: Question | null} & Connection} */ (NOTHING_YET),
  );
  const newest = useRef({ load, question, pauseAfter, onRefusal });
  newest.current = { load, question, pauseAfter, onRefusal };
  const wake = useRef(() => {});
  const refresh = () => wake.current();
  // biome-ignore lint/correctness/useExhaustiveDependencies: it is the question's content that counts
  useEffect(refresh, [JSON.stringify(question)]);
  useEvent(document, "visibilitychange", () => document.hidden || refresh());

  useEffect(() => {
    let open = true;
    async function poll() {
      /** @type {typeof known} */
      let { answer, answered, failure, freshAt } = NOTHING_YET;
      while (open) {
        /** @type {Promise<void>} */
        const woken = new Promise((resolve) => {
          wake.current = resolve;
        });
        const { load, question, pauseAfter, onRefusal } = newest.current;
        let pause = PAUSE_MS;
        try {
          const loaded = await load(question, answer);
          answer = loaded;
          answered = question;
          failure = loaded.failure ?? null;
          pause = pauseAfter(loaded);
        } catch (thrown) {
          const problem = asProblem(thrown);
          if (open && problem.status === 401) onRefusal();
          failure = problem;
        }
        if (!failure) freshAt = Date.now();
        setKnown({ answer, answered, failure, freshAt });
        if (pause < Infinity) setTimeout(wake.current, pause);
        await woken;
      }
    }
    poll();
    return () => {
      open = false;
    };
  }, []);

  const { answer, answered, failure, freshAt } = known;
  const isBehind = answered !== null && JSON.stringify(answered) !== JSON.stringify(question);
  const shown = failure && isBehind ? answered : question;
  return { answer, shown, connection: { failure, freshAt, isBehind }, refresh };
}
