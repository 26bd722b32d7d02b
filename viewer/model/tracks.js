// The timeline's tracks, and what each did in each slice of time.
/** @import { Profile } from "./profile.js" */
/** @import { Range } from "./types.js" */

/**
 * @typedef {object} Track
 * @property {"all" | "process" | "thread" | "lone"} level A lone thread is all of its process.
 * @property {string} name
 * @property {string} id
 * @property {number[]} threads
 */

/**
 * @typedef {object} Binning
 * @property {Range} span
 * @property {number} count How many slices.
 * @property {Float64Array | null} weights Or null to add up time, as a fraction of the slice.
 * @property {Int8Array} layers Which layer each stack adds to, or -1 for none.
 * @property {number} layerCount
 */

const FULL_STRETCH = 1000;

export class Tracks {
  /** @param {Profile} profile */
  constructor(profile) {
    this.profile = profile;
    const { threads, rowThreads, rowTimes, rowDurations, rowStretches } = profile;
    // The timed rows of thread `t` are `rows` from `starts[t]` to before `starts[t + 1]`.
    const starts = (this.starts = new Int32Array(threads.length + 1));
    const busy = new Float64Array(threads.length);
    for (let row = 0; row < rowTimes.length; row++) {
      starts[rowThreads[row] + 1]++;
      if (!rowStretches[row]) busy[rowThreads[row]] += rowDurations[row] || 1;
    }
    for (let i = 1; i < starts.length; i++) starts[i] += starts[i - 1];
    const rows = (this.rows = new Int32Array(rowTimes.length));
    const next = starts.slice();
    for (let row = 0; row < rows.length; row++) rows[next[rowThreads[row]]++] = row;
    this.list = this.#arrange(busy);
  }

  /**
   * Groups the threads by process, the busiest first.
   * @param {Float64Array} busy
   * @returns {Track[]}
   */
  #arrange(busy) {
    const { threads } = this.profile;
    const all = [...threads.keys()].sort((left, right) => busy[right] - busy[left]);
    /** @type {Map<number, {members: number[], work: number}>} */
    const processes = new Map();
    for (const thread of all) {
      const process = processes.get(threads[thread].pid) ?? { members: [], work: 0 };
      process.members.push(thread);
      process.work += busy[thread];
      processes.set(threads[thread].pid, process);
    }
    /** @type {(level: Track["level"], thread: number) => Track} */
    const trackOf = (level, thread) => {
      const { name, tid } = threads[thread];
      return { level, name, id: `${tid}`, threads: [thread] };
    };
    /** @type {Track[]} */
    const tracks = [...processes]
      .sort(([, left], [, right]) => right.work - left.work)
      .flatMap(([pid, { members }]) => {
        if (members.length === 1) return [trackOf("lone", members[0])];
        const name = threads[members[0]].process;
        /** @type {Track} */
        const process = { level: "process", name, id: `${pid}`, threads: members };
        return [process, ...members.map((thread) => trackOf("thread", thread))];
      });
    if (processes.size > 1) tracks.unshift({ level: "all", name: "All", id: "", threads: all });
    return tracks;
  }

  /**
   * The stack in which a track weighs most within a range, or 0 if it weighs nothing there.
   * @param {Track} track
   * @param {Range} range
   * @param {Float64Array} weights
   * @param {(stack: number) => boolean} counts
   */
  heaviestStack(track, [start, end], weights, counts) {
    const { rowTimes, rowDurations, rowStretches, rowStacks } = this.profile;
    /** @type {Map<number, number>} */
    const sums = new Map();
    let heaviest = 0;
    for (const thread of track.threads) {
      for (const row of this.rows.subarray(this.starts[thread], this.starts[thread + 1])) {
        const length = rowDurations[row] || 1;
        const from = rowStretches[row] ? rowTimes[row] : rowTimes[row] - length;
        const inside = Math.min(from + length, end) - Math.max(from, start);
        if (inside <= 0 || !counts(rowStacks[row])) continue;
        const sum = (sums.get(rowStacks[row]) ?? 0) + (weights[row] * inside) / length;
        sums.set(rowStacks[row], sum);
        if (sum > (sums.get(heaviest) ?? 0)) heaviest = rowStacks[row];
      }
    }
    return heaviest;
  }

  /**
   * Adds up a track's rows. The sum for a layer and a slice is at `layer * count + slice`.
   * @param {Track} track
   * @param {Binning} binning
   */
  bin(track, { span: [start, end], count, weights, layers, layerCount }) {
    const { rowTimes, rowDurations, rowStretches, rowStacks } = this.profile;
    const { rows, starts } = this;
    const bins = new Float32Array(count * layerCount);
    const scale = count / (end - start);
    for (const thread of track.threads) {
      for (let i = starts[thread]; i < starts[thread + 1]; i++) {
        const row = rows[i];
        const base = layers[rowStacks[row]] * count;
        if (base < 0) continue;
        const at = (rowTimes[row] - start) * scale;
        if (weights) {
          if (at >= 0 && at <= count) bins[base + Math.min(at | 0, count - 1)] += weights[row];
          continue;
        }
        // A sample stands for the time before it.
        const length = rowDurations[row] * scale;
        const to = Math.min(rowStretches[row] ? at + length : at, count);
        let from = Math.max(rowStretches[row] ? at : at - length, 0);
        const density = rowStretches[row] / FULL_STRETCH || 1;
        while (from < to) {
          const slice = from | 0;
          bins[base + slice] += density * (Math.min(slice + 1, to) - from);
          from = slice + 1;
        }
      }
    }
    return bins;
  }
}
