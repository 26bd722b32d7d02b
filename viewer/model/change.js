// The difference between two profiles, and whether sampling alone could have made it.
/** @import { Comparison } from "./types.js" */

/**
 * @typedef {object} Change
 * @property {number} before
 * @property {number} after
 * @property {number} growth
 * @property {number} error
 * @property {boolean} real Whether the growth is beyond the error.
 */

/**
 * A count of samples has a variance equal to itself.
 * @param {Comparison} comparison
 * @param {number} before
 * @param {number} after
 * @returns {Change}
 */
export function changeOf({ errorMillionths }, before, after) {
  const error = (errorMillionths / 1e6) * Math.sqrt(before + after);
  return { before, after, growth: after - before, error, real: Math.abs(after - before) > error };
}

const STEP_RATIOS = [0.1, 0.25, 0.5];

/**
 * A change's colour is grey within the error, and otherwise the stronger the larger the change.
 * @param {Comparison} comparison
 * @param {Change} change
 */
export function changeColour({ colours }, { before, after, growth, real }) {
  const ratio = Math.abs(growth) / Math.max(before, after);
  const step = real ? 1 + STEP_RATIOS.filter((least) => ratio >= least).length : 0;
  return colours[(colours.length >> 1) + Math.sign(growth) * step];
}
