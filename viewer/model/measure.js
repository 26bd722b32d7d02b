// What each stack weighs, among the rows that pass a filter.
/** @import { Profile } from "./profile.js" */
/** @import { Shape, Stacks } from "./stacks.js" */
/** @import { Range } from "./types.js" */
import { DROPPED } from "./stacks.js";

/** @typedef {{weight: number, range: Range | null, threads: number[]}} Filter */

/**
 * Fills `weights` with what each row weighs under a filter. A stretch of time counts for its part
 * within the range.
 * @param {Float64Array} weights
 * @param {Profile} profile
 * @param {Filter} filter
 */
export function filterWeights(weights, profile, { weight, range, threads }) {
  const all = profile.rowWeights(weight);
  const { rowTimes, rowDurations, rowThreads, rowStretches } = profile;
  const [start, end] = range ?? [0, profile.duration + 1];
  const chosen = new Uint8Array(profile.threads.length).fill(threads.length > 0 ? 0 : 1);
  for (const thread of threads) chosen[thread] = 1;
  for (let row = 0; row < rowTimes.length; row++) {
    const time = rowTimes[row];
    const whole = all[row] * chosen[rowThreads[row]];
    if (rowStretches[row] === 0) {
      weights[row] = time >= start && time < end ? whole : 0;
    } else {
      const inside = Math.min(time + rowDurations[row], end) - Math.max(time, start);
      weights[row] = inside > 0 ? Math.round((whole * inside) / rowDurations[row]) : 0;
    }
  }
  return weights;
}

/**
 * @param {Float64Array} sums
 * @param {Int32Array} rowStacks
 * @param {Float64Array} rowWeights
 */
function addRows(sums, rowStacks, rowWeights) {
  for (let row = 0; row < rowStacks.length; row++) {
    const weight = rowWeights[row];
    if (weight > 0 && rowStacks[row] !== DROPPED) sums[rowStacks[row] + 1] += weight;
  }
}

/** @param {Float64Array} sums */
function accumulate(sums) {
  for (let i = 1; i < sums.length; i++) sums[i] += sums[i - 1];
}

/** Running sums over the stacks in preorder, so that any subtree's weight is one subtraction. */
export class Measure {
  /**
   * @param {Shape} shape
   * @param {Float64Array} rowWeights
   * @param {Float64Array} sums Zeroes, one more than there are stacks.
   */
  constructor({ stacks, rowStacks }, rowWeights, sums = new Float64Array(stacks.count + 1)) {
    /** @type {Stacks} */
    this.stacks = stacks;
    this.sums = sums;
    addRows(sums, rowStacks, rowWeights);
    accumulate(sums);
    this.whole = sums[stacks.count];
  }

  /** @param {number} stack */
  self(stack) {
    return this.sums[stack + 1] - this.sums[stack];
  }

  /** @param {number} stack */
  total(stack) {
    return this.sums[this.stacks.ends[stack]] - this.sums[stack];
  }
}
