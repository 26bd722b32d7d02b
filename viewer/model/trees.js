// The call tree, upright and inverted. Its nodes are made when they are first looked at, so the
// work follows what is on the screen, and nothing is pruned.
/** @import { Measure } from "./measure.js" */
/** @import { Func } from "./types.js" */

/**
 * @typedef {object} Call
 * @property {Func} func
 * @property {Call | null} parent
 * @property {number} depth
 * @property {number} total
 * @property {number} self
 * @property {Call[] | null} children
 * @property {number} stack Upright: its stack.
 * @property {Members | null} members Inverted: those from `stack` to before `end` are its own.
 * @property {number} end
 */

/**
 * @typedef {object} Members
 * @property {Int32Array} leaves Stacks with a weight of their own.
 * @property {Int32Array} rests What is left of each beyond the node's frame.
 */

/**
 * @param {Func} func
 * @param {Call | null} parent
 * @param {number} total
 * @param {number} self
 * @param {number} stack
 * @returns {Call}
 */
function makeCall(func, parent, total, self, stack) {
  const depth = parent ? parent.depth + 1 : 0;
  return { func, parent, depth, total, self, children: null, stack, members: null, end: 0 };
}

/** @type {(left: Call, right: Call) => number} */
const byName = ({ func: left }, { func: right }) =>
  left.name < right.name ? -1 : left.name > right.name ? 1 : left.id - right.id;

/** @type {(left: Call, right: Call) => number} */
export const heaviestFirst = (left, right) => right.total - left.total || byName(left, right);

/** The roots are the outermost frames. Children are in the order of their names. */
export class UprightTree {
  inverted = false;

  /**
   * @param {Func[]} functions
   * @param {Measure} measure
   */
  constructor(functions, measure) {
    this.functions = functions;
    this.measure = measure;
    this.root = makeCall(functions[0], null, measure.whole, measure.self(0), 0);
  }

  /**
   * @param {Call} call
   * @returns {Call[]}
   */
  children(call) {
    if (call.children) return call.children;
    const { measure } = this;
    const { ends, functions } = measure.stacks;
    const children = [];
    for (let stack = call.stack + 1; stack < ends[call.stack]; stack = ends[stack]) {
      const total = measure.total(stack);
      const func = this.functions[functions[stack]];
      if (total > 0) children.push(makeCall(func, call, total, measure.self(stack), stack));
    }
    return (call.children = children.sort(byName));
  }

  /**
   * A node's weight by another measure of the same stacks.
   * @param {Call} call
   * @param {Measure} measure
   */
  weigh(call, measure) {
    return measure.total(call.stack);
  }

  /**
   * Returns a test for whether a node has one of these functions somewhere among its descendants.
   * @param {Uint8Array} marked
   * @returns {(call: Call) => boolean}
   */
  leadsTo(marked) {
    const { parents, functions, count } = this.measure.stacks;
    const leads = new Uint8Array(count);
    for (let i = count - 1; i > 0; i--) {
      if (leads[i] || (marked[functions[i]] && this.measure.total(i) > 0)) leads[parents[i]] = 1;
    }
    return (call) => leads[call.stack] === 1;
  }
}

/** The roots are the innermost frames, and children are callers, the heaviest first. */
export class InvertedTree {
  inverted = true;

  /**
   * @param {Func[]} functions
   * @param {Measure} measure
   * @param {Measure[]} others Measures that weigh() will be asked for.
   */
  constructor(functions, measure, others) {
    this.functions = functions;
    this.measure = measure;
    this.counts = new Int32Array(functions.length);
    this.totals = new Float64Array(functions.length);
    const leaves = new Int32Array(measure.stacks.count);
    let count = 0;
    for (let stack = 1; stack < leaves.length; stack++) {
      let weight = measure.self(stack);
      for (let i = 0; i < others.length; i++) weight += others[i].self(stack);
      if (weight > 0) leaves[count++] = stack;
    }
    this.root = makeCall(functions[0], null, measure.whole, 0, 0);
    this.root.members = { leaves, rests: leaves };
    this.root.end = count;
  }

  /**
   * Sorts a node's members by their next frame, which is a counting sort.
   * @param {Call} call
   * @returns {Call[]}
   */
  children(call) {
    if (call.children || !call.members) return call.children ?? [];
    const { counts, totals, measure } = this;
    const { parents, functions } = measure.stacks;
    const { leaves, rests } = call.members;
    const met = [];
    for (let i = call.stack; i < call.end; i++) {
      if (rests[i] === 0) continue;
      const id = functions[rests[i]];
      if (counts[id]++ === 0) met.push(id);
      totals[id] += measure.self(leaves[i]);
    }
    const size = call.end - call.stack;
    const members = { leaves: new Int32Array(size), rests: new Int32Array(size) };
    const children = [];
    let start = 0;
    for (const id of met) {
      const child = makeCall(this.functions[id], call, totals[id], 0, start);
      if (call.depth === 0) child.self = child.total;
      child.members = members;
      child.end = start + counts[id];
      counts[id] = start;
      start = child.end;
      if (child.total > 0) children.push(child);
    }
    for (let i = call.stack; i < call.end; i++) {
      if (rests[i] === 0) continue;
      const place = counts[functions[rests[i]]]++;
      members.leaves[place] = leaves[i];
      members.rests[place] = parents[rests[i]];
    }
    for (const id of met) counts[id] = totals[id] = 0;
    return (call.children = children.sort(heaviestFirst));
  }

  /**
   * @param {Call} call
   * @param {Measure} measure
   */
  weigh({ members, stack, end, depth }, measure) {
    if (depth === 0 || !members) return measure.whole;
    let weight = 0;
    for (let i = stack; i < end; i++) weight += measure.self(members.leaves[i]);
    return weight;
  }

  /**
   * @param {Uint8Array} marked
   * @returns {(call: Call) => boolean}
   */
  leadsTo(marked) {
    const { parents, functions, count } = this.measure.stacks;
    const has = new Uint8Array(count);
    for (let i = 1; i < count; i++) has[i] = has[parents[i]] | marked[functions[i]];
    return ({ members, stack, end }) => {
      for (let i = stack; members && i < end; i++) {
        if (has[members.rests[i]] && this.measure.self(members.leaves[i]) > 0) return true;
      }
      return false;
    };
  }
}

/** @typedef {UprightTree | InvertedTree} Tree */

/**
 * Follows a path from the root as far as the tree has it.
 * @param {Tree} tree
 * @param {Func[]} path
 */
export function follow(tree, path) {
  let call = tree.root;
  for (const func of path) {
    const child = tree.children(call).find((candidate) => candidate.func === func);
    if (!child) break;
    call = child;
  }
  return call;
}

/** @param {Call} call */
export function pathTo(call) {
  const path = [];
  for (let at = call; at.parent; at = at.parent) path.push(at.func);
  return path.reverse();
}

/**
 * Whether `inner` is `outer` or one of its descendants.
 * @param {Call} inner
 * @param {Call} outer
 */
export function isWithin(inner, outer) {
  let at = inner;
  while (at.parent && at.depth > outer.depth) at = at.parent;
  return at === outer;
}

/**
 * The node at or below `call` with the most weight of its own. In an inverted tree, where only the
 * roots have any, it is the end of the way through each heaviest caller.
 * @param {Tree} tree
 * @param {Call} call
 */
export function hottestBelow(tree, call) {
  let hottest = call;
  const waiting = [call];
  for (let next; (next = waiting.pop());) {
    if (tree.inverted || next.self > hottest.self) hottest = next;
    if (tree.inverted) waiting.push(...tree.children(next).slice(0, 1));
    else if (next.total - next.self > hottest.self) {
      for (const child of tree.children(next).toSorted(heaviestFirst).reverse())
        waiting.push(child);
    }
  }
  return hottest;
}
