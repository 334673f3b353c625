// Numbers as an operator reads them.

/** @typedef {(value: number | null | undefined) => string} Writer */

export const ABSENT = "–";

/**
 * A true minus sign, and none before a zero.
 * @type {(text: string) => string}
 */
const minus = (text) => text.replace(/^-(?=[0.]*$)/, "").replace(/^-/, "−");

/**
 * A way to write a variable's values: as finely as its lab does, but to three or four digits.
 * @type {(assays: number[]) => Writer}
 */
export function writerFor(assays) {
  const largest = assays.reduce((most, value) => Math.max(most, Math.abs(value)), 0) || 1;
  const forThreeDigits = 2 - Math.floor(Math.log10(largest));
  const finer = assays.some((value) => Number(value.toPrecision(3)) !== value);
  const decimals = Math.max(0, forThreeDigits + (finer ? 1 : 0));
  const extreme = decimals > 7 || largest >= 1e9;
  return (value) => (value == null ? ABSENT : minus(extreme ? value.toExponential(2) : value.toFixed(decimals)));
}

/** @type {(value: number | null | undefined, digits?: number) => string} */
export function figure(value, digits = 3) {
  if (value == null) return ABSENT;
  return minus(String(Math.abs(value) >= 10 ** digits ? Math.round(value) : Number(value.toPrecision(digits))));
}

/** @type {(text: string) => string} */
export const signed = (text) => (/^[\d.]*[1-9]/.test(text) ? `+${text}` : text);

/** @type {Writer} */
export const percent = (share) => (share == null ? ABSENT : `${minus((100 * share).toFixed(0))}%`);

/**
 * A forecast is never certain, so a chance is not rounded to 0% or 100%.
 * @type {Writer}
 */
export function chance(p) {
  if (p == null) return ABSENT;
  if (p < 0.01) return "<1%";
  return p > 0.99 ? ">99%" : percent(p);
}

/** @type {(number: number, noun: string) => string} */
export const count = (number, noun) => `${number.toLocaleString("en")} ${noun}${number === 1 ? "" : "s"}`;
