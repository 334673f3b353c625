// Numbers as an operator reads them.

/** @typedef {(value: number | null | undefined) => string} Writer */

export const ABSENT = "–";
const DIGITS_OF_A_DOUBLE = 17;

/**
 * A true minus sign, and none before a zero.
 * @type {(text: string) => string}
 */
const minus = (text) => text.replace(/^-(?=[0.]*$)/, "").replace(/^-/, "−");

/**
 * A way to write a variable's values: as finely as its lab does, but to three or four digits.
 * @type {(assays: number[], limits?: number[]) => Writer}
 */
export function writerFor(assays, limits = []) {
  const largest = assays.reduce((most, value) => Math.max(most, Math.abs(value)), 0) || 1;
  const forThreeDigits = 2 - Math.floor(Math.log10(largest));
  const finer = assays.some((value) => Number(value.toPrecision(3)) !== value);
  const decimals = Math.max(0, forThreeDigits + (finer ? 1 : 0));
  const extreme = decimals > 7 || largest >= 1e9;
  return (value) =>
    value == null
      ? ABSENT
      : roundedClearOf(limits, value, (more) =>
          extreme ? value.toExponential(2 + more) : value.toFixed(decimals + more),
        );
}

/** @type {(value: number | null | undefined, digits?: number, limits?: number[]) => string} */
export function figure(value, digits = 3, limits = []) {
  if (value == null) return ABSENT;
  const wholeDigits = Math.abs(value).toFixed(0).length;
  return roundedClearOf(limits, value, (more) =>
    String(Number(value.toPrecision(Math.max(digits, wholeDigits) + more))),
  );
}

/**
 * Adds digits until the text lies on the value's own side of each limit: 100.04 must not read as a limit of 100.0.
 * @type {(limits: number[], value: number, round: (moreDigits: number) => string) => string}
 */
function roundedClearOf(limits, value, round) {
  /** @type {(text: string) => boolean} */
  const misleads = (text) => limits.some((limit) => Math.sign(Number(text) - limit) !== Math.sign(value - limit));
  let more = 0;
  while (more < DIGITS_OF_A_DOUBLE && misleads(round(more))) more += 1;
  return minus(round(more));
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
