// Numbers as an operator reads them.

export const ABSENT = "–";

const minus = (text) => text.replace(/^-(?=[0.]*$)/, "").replace(/^-/, "−");

/** A way to write a variable's values: as finely as its lab does, but to three or four digits. */
export function writerFor(assays) {
  const largest = assays.reduce((most, value) => Math.max(most, Math.abs(value)), 0) || 1;
  const forThree = 2 - Math.floor(Math.log10(largest));
  const finer = assays.some((value) => Number(value.toPrecision(3)) !== value);
  const decimals = Math.max(0, forThree + finer);
  const extreme = decimals > 7 || largest >= 1e9;
  return (value) => (value == null ? ABSENT : minus(extreme ? value.toExponential(2) : value.toFixed(decimals)));
}

export const figure = (value, digits = 3) =>
  value == null
    ? ABSENT
    : minus(String(Math.abs(value) >= 10 ** digits ? Math.round(value) : +value.toPrecision(digits)));

export const signed = (text) => (/^[\d.]*[1-9]/.test(text) ? `+${text}` : text);

export const percent = (share) => (share == null ? ABSENT : `${minus((100 * share).toFixed(0))}%`);

/** A forecast is never certain, so a chance is not rounded to 0% or 100%. */
export const chance = (p) => (p == null ? ABSENT : p < 0.01 ? "<1%" : p > 0.99 ? ">99%" : percent(p));

export const count = (number, noun) => `${number.toLocaleString("en")} ${noun}${number === 1 ? "" : "s"}`;
