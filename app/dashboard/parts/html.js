// Markup, and the plainest pieces made of it.
//
// Whatever stands in a `${}` becomes a text node or an attribute's value, so nothing that a user named can become
// markup. The type checker does not read a template's own text, so components are placed with `h(Component, props)`.

import htm from "htm";
import { h } from "preact";

/** @typedef {import("preact").ComponentChildren} Markup */

/** @type {(strings: TemplateStringsArray, ...values: unknown[]) => Markup} */
export const html = htm.bind(h);

/**
 * Each row's first cell is its heading.
 * @type {(headings: Markup[], rows: Markup[][], kind?: string) => Markup}
 */
export function table(headings, rows, kind) {
  /** @type {(cells: Markup[]) => Markup} */
  const row = ([first, ...rest]) =>
    html`<tr><th scope="row">${first}</th>${rest.map((cell) => html`<td>${cell}</td>`)}</tr>`;
  return html`
    <table class=${kind}>
      <thead><tr>${headings.map((heading) => html`<th scope="col">${heading}</th>`)}</tr></thead>
      <tbody>${rows.map(row)}</tbody>
    </table>`;
}

/**
 * A variable's name in a table, where it may be too long for one line.
 * @type {(name: Markup) => Markup}
 */
export const wrapped = (name) => html`<span class="name">${name}</span>`;

/**
 * A place for a table that may be wider than the screen.
 * @type {(label: string, content: Markup) => Markup}
 */
export const scroller = (label, content) =>
  html`<div class="scroller" tabindex="0" role="region" aria-label=${label}>${content}</div>`;

/** @type {(label: string, control: Markup) => Markup} */
export const field = (label, control) => html`<label class="field"><span>${label}</span>${control}</label>`;

/** @typedef {[value: string, text: string]} Option */

/** @type {(pairs: Option[]) => Markup} */
export const options = (pairs) => pairs.map(([value, text]) => html`<option value=${value}>${text}</option>`);
