// The weights of functions and modules, and of a function's callers and callees. A stack counts
// once for each, however often it recurs in the stack.
/** @import { Measure } from "./measure.js" */
/** @import { Func } from "./types.js" */

/** @typedef {{self: Float64Array, total: Float64Array}} Totals */

/**
 * @param {Measure} measure
 * @param {Int32Array | null} keys What to add each function to, or null for itself.
 * @param {number} keyCount
 * @returns {Totals}
 */
export function totalsBy({ stacks, sums }, keys, keyCount) {
  const { functions, ends, count } = stacks;
  const first = keys ? stacks.firstOccurrences(keys, keyCount) : stacks.outermost(keyCount);
  const self = new Float64Array(keyCount);
  const total = new Float64Array(keyCount);
  for (let i = 1; i < count;) {
    const weight = sums[ends[i]] - sums[i];
    if (weight === 0) {
      i = ends[i];
      continue;
    }
    const key = keys ? keys[functions[i]] : functions[i];
    self[key] += sums[i + 1] - sums[i];
    if (first[i]) total[key] += weight;
    i++;
  }
  return { self, total };
}

/**
 * Divides a function's total among those who call it, and what is not its own among those whom it
 * calls. In a recursive stack, these are the caller of its outermost call and the callee of its
 * innermost.
 * @param {Measure} measure
 * @param {number} id
 */
export function neighbours(measure, id) {
  const { functions, parents, ends } = measure.stacks;
  /** @type {Map<number, number>} */
  const callers = new Map();
  /** @type {Map<number, number>} */
  const callees = new Map();
  /** @type {(weights: Map<number, number>, stack: number, weight: number) => void} */
  const credit = (weights, stack, weight) => {
    weights.set(functions[stack], (weights.get(functions[stack]) ?? 0) + weight);
  };
  let outermostEnd = 0;
  for (let i = functions.indexOf(id, 1); i > 0; i = functions.indexOf(id, i + 1)) {
    const total = measure.total(i);
    if (total === 0) continue;
    if (i >= outermostEnd) {
      outermostEnd = ends[i];
      credit(callers, parents[i], total);
    } else {
      let callee = i;
      while (functions[parents[callee]] !== id) callee = parents[callee];
      credit(callees, callee, -total);
    }
    for (let child = i + 1; child < ends[i]; child = ends[child]) {
      credit(callees, child, measure.total(child));
    }
  }
  /** @param {Map<number, number>} weights */
  const sorted = (weights) =>
    [...weights].filter(([func, weight]) => func > 0 && weight > 0).sort((a, b) => b[1] - a[1]);
  return { callers: sorted(callers), callees: sorted(callees) };
}

/**
 * All waits end in the same few functions of the kernel and the C library. This gives each to the
 * innermost function outside those, which asked for it.
 * @param {Measure} measure
 * @param {Func[]} functions
 * @param {(wait: Func) => boolean} counts Which innermost frames to take.
 * @returns {[id: number, weight: number][]} The heaviest is first.
 */
export function waiters(measure, functions, counts) {
  const { stacks } = measure;
  const wanted = Uint8Array.from(functions, (func) => +counts(func));
  const weights = new Float64Array(functions.length);
  for (let i = 1; i < stacks.count; i++) {
    if (!wanted[stacks.functions[i]] || measure.self(i) === 0) continue;
    let asker = stacks.parents[i];
    while (functions[stacks.functions[asker]].relays) asker = stacks.parents[asker];
    const isCode = functions[stacks.functions[asker]].kind !== "thread";
    weights[stacks.functions[isCode ? asker : stacks.parents[i]]] += measure.self(i);
  }
  return [...weights.entries()]
    .filter(([id, weight]) => id > 0 && weight > 0)
    .sort((a, b) => b[1] - a[1]);
}

/**
 * The weight of the stacks that have any of the marked functions.
 * @param {Measure} measure
 * @param {Uint8Array} marked
 */
export function markedWeight(measure, marked) {
  const { functions, ends, count } = measure.stacks;
  let weight = 0;
  for (let i = 1; i < count;) {
    const counts = marked[functions[i]];
    if (counts) weight += measure.total(i);
    i = counts ? ends[i] : i + 1;
  }
  return weight;
}
