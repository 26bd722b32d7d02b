// What each stack weighs, among the rows that pass a filter.
/** @import { Profile } from "./profile.js" */
/** @import { Shape, Stacks } from "./stacks.js" */
/** @import { Range } from "./types.js" */
import { DROPPED } from "./stacks.js";

/** @typedef {{weight: number, range: Range | null, threads: number[]}} Filter */

/**
 * What each row weighs under a filter. A stretch of time that is longer than a sample counts for
 * its part within the range.
 * @param {Profile} profile
 * @param {Filter} filter
 */
export function filteredWeights(profile, { weight, range, threads }) {
  const all = profile.rowWeights(weight);
  if (!range && threads.length === 0) return all;
  const { rowTimes, rowDurations, rowThreads, rowStretches } = profile;
  const weights = range ? new Float64Array(all.length) : all.slice();
  if (range) {
    const [start, end] = range;
    for (let row = 0; row < rowTimes.length; row++) {
      const time = rowTimes[row];
      if (rowStretches[row]) {
        const inside = Math.min(time + rowDurations[row], end) - Math.max(time, start);
        if (inside > 0) weights[row] = Math.round((all[row] * inside) / rowDurations[row]);
      } else if (time >= start && time < end) {
        weights[row] = all[row];
      }
    }
  }
  if (threads.length > 0) {
    const chosen = new Uint8Array(profile.threads.length);
    for (const thread of threads) chosen[thread] = 1;
    for (let row = 0; row < weights.length; row++) weights[row] *= chosen[rowThreads[row]];
  }
  return weights;
}

/** Running sums over the stacks in preorder, so that any subtree's weight is one subtraction. */
export class Measure {
  /**
   * @param {Shape} shape
   * @param {Float64Array} rowWeights
   */
  constructor({ stacks, rowStacks }, rowWeights) {
    /** @type {Stacks} */
    this.stacks = stacks;
    const sums = (this.sums = new Float64Array(stacks.count + 1));
    for (let row = 0; row < rowStacks.length; row++) {
      const weight = rowWeights[row];
      if (weight > 0 && rowStacks[row] !== DROPPED) sums[rowStacks[row] + 1] += weight;
    }
    for (let i = 1, sum = 0; i < sums.length; i++) sums[i] = sum += sums[i];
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
