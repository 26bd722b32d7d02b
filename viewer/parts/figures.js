// Figures as text.
/** @import { Change } from "../model/change.js" */
/** @import { Weight } from "../model/types.js" */

const GROUPED = new Intl.NumberFormat("en", { maximumFractionDigits: 0 });

/** @type {[nanoseconds: number, unit: string][]} */
const TIME_UNITS = [
  [1e9, "s"],
  [1e6, "ms"],
  [1e3, "µs"],
];

/**
 * @param {number} weight
 * @param {number} whole
 */
export function formatShare(weight, whole, decimals = 2) {
  const percent = whole > 0 ? (100 * weight) / whole : 0;
  const least = 10 ** -decimals;
  return percent > 0 && percent < least / 2 ? `<${least}%` : `${percent.toFixed(decimals)}%`;
}

/** @param {number} nanoseconds */
export function formatTime(nanoseconds) {
  const [size, unit] = TIME_UNITS.find(([least]) => nanoseconds >= least) ?? [1, "ns"];
  const count = nanoseconds / size;
  return `${count >= 100 || size === 1 ? GROUPED.format(count) : count.toPrecision(3)}\u00a0${unit}`;
}

/**
 * A weight for a column, whose heading names what is counted.
 * @param {number} weight
 * @param {Weight["unit"]} unit
 */
export function formatNumber(weight, unit) {
  if (weight === 0 || unit === "sample" || unit === "event") return GROUPED.format(weight);
  return formatTime(weight);
}

/**
 * @param {number} weight
 * @param {Weight["unit"]} unit
 */
export function formatAmount(weight, unit) {
  return unit === "sample" || unit === "event" ? counted(weight, unit) : formatNumber(weight, unit);
}

/**
 * @param {number} count
 * @param {string} noun
 */
export const counted = (count, noun) => `${GROUPED.format(count)} ${noun}${count === 1 ? "" : "s"}`;

/**
 * @param {number} growth
 * @param {Weight["unit"]} unit
 */
export const formatGrowth = (growth, unit) =>
  (growth > 0 ? "+" : growth < 0 ? "−" : "") + formatNumber(Math.abs(growth), unit);

/** @param {Change} change */
export function formatRatio({ before, after, growth }) {
  if (before === 0 || after === 0) return before === after ? "" : after > 0 ? "new" : "gone";
  return `${growth < 0 ? "−" : "+"}${formatShare(Math.abs(growth), before, 1)}`;
}

/**
 * @param {Change} change
 * @param {Weight["unit"]} unit
 */
export function formatChange(change, unit) {
  const { before, after, growth, error, real } = change;
  return (
    `${formatNumber(before, unit)} → ${formatAmount(after, unit)}: ` +
    `${formatGrowth(growth, unit)} ± ${formatNumber(error, unit)}` +
    (real ? ` (${formatRatio(change)})` : ", within the sampling error")
  );
}
