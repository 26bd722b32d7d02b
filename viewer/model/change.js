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
export function changeOf({ sampleWeights, errors }, before, after) {
  const error = errors * Math.sqrt(before * sampleWeights[0] + after * sampleWeights[1]);
  return { before, after, growth: after - before, error, real: Math.abs(after - before) > error };
}

const STEP_RATIOS = [0.1, 0.25, 0.5];

/**
 * How strong a change's colour is: 0 within the error, up to 4 for growth, down to -4.
 * @param {Change} change
 */
export function changeStep({ before, after, growth, real }) {
  const ratio = Math.abs(growth) / Math.max(before, after);
  return real ? Math.sign(growth) * (1 + STEP_RATIOS.filter((step) => ratio >= step).length) : 0;
}
