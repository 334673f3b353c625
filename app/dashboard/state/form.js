// What a form holds.

import { useState } from "preact/hooks";

/**
 * @template Values
 * @typedef {object} Form
 * @property {Values} values  As they are typed or dragged. Draw the controls from these.
 * @property {Values} settled  As they were when a field was last left or Enter pressed. Ask the service with these.
 * @property {(changes: Partial<Values>) => void} set  Changes both.
 * @property {(name: keyof Values) => object} bind  A control's attributes: `<input ...${form.bind("name")} />`.
 */

/**
 * @template Values
 * @param {Values} initial
 * @returns {Form<Values>}
 */
export function useForm(initial) {
  const [values, setValues] = useState(initial);
  const [settled, setSettled] = useState(initial);

  /** @type {(changes: object) => void} */
  const type = (changes) => setValues((old) => ({ ...old, ...changes }));

  /** @type {(changes: object) => void} */
  function set(changes) {
    type(changes);
    setSettled((old) => ({ ...old, ...changes }));
  }

  /** @type {Form<Values>["bind"]} */
  function bind(name) {
    const property = typeof values[name] === "boolean" ? "checked" : "value";
    /** @type {(event: Event) => object} */
    const changeIn = (event) => ({ [name]: controlOf(event)[property] });
    return {
      [property]: values[name],
      /** @type {(event: Event) => void} */
      onInput: (event) => type(changeIn(event)),
      /** @type {(event: Event) => void} */
      onChange: (event) => set(changeIn(event)),
    };
  }
  return { values, settled, set, bind };
}

/** @type {(event: Event) => HTMLInputElement} */
export const controlOf = (event) => /** @type {HTMLInputElement} */ (event.currentTarget);
