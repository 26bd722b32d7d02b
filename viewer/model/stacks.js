// A tree of stacks in flat arrays, and the ways to reshape it.
/** @import { Step } from "./types.js" */

export const DROPPED = -1;

/**
 * Stack 0 is the root. The stacks are in preorder, so those that extend stack `i` are the ones
 * from `i + 1` to before `ends[i]`.
 */
export class Stacks {
  /** @type {Uint8Array | undefined} */
  #outermost;

  /**
   * @param {Int32Array} parents
   * @param {Int32Array} functions
   */
  constructor(parents, functions) {
    this.count = parents.length;
    this.parents = parents;
    this.functions = functions;
    const ends = (this.ends = new Int32Array(this.count));
    for (let i = this.count - 1; i >= 0; i--) {
      ends[i] ||= i + 1;
      ends[parents[i]] ||= ends[i];
    }
  }

  /**
   * @param {Int32Array} rises How far above each stack's predecessor its parent is. Overwritten.
   * @param {Int32Array} functions
   */
  static fromRises(rises, functions) {
    for (let i = 1; i < rises.length; i++) {
      let parent = i - 1;
      for (let rise = rises[i]; rise > 0; rise--) parent = rises[parent];
      rises[i] = parent;
    }
    return new Stacks(rises, functions);
  }

  /**
   * Marks the stacks whose innermost frame has a key that none of their other frames has.
   * @param {Int32Array | null} keys For each function, or null if it is its own key.
   * @param {number} keyCount
   */
  firstOccurrences(keys, keyCount) {
    const { functions, ends } = this;
    const coveredTo = new Int32Array(keyCount);
    const first = new Uint8Array(this.count);
    for (let i = 1; i < first.length; i++) {
      const key = keys ? keys[functions[i]] : functions[i];
      if (i < coveredTo[key]) continue;
      coveredTo[key] = ends[i];
      first[i] = 1;
    }
    return first;
  }

  /**
   * Marks the calls that are not recursive.
   * @param {number} functionCount
   */
  outermost(functionCount) {
    return (this.#outermost ??= this.firstOccurrences(null, functionCount));
  }
}

/** Grows a tree in any order, with parents before their children. */
class StackBuilder {
  /** @param {number} most */
  constructor(most) {
    this.count = 1;
    this.parents = new Int32Array(most);
    this.functions = new Int32Array(most);
    this.slots = new Int32Array(2 ** Math.ceil(Math.log2(1.5 * most)));
  }

  /**
   * Returns the stack that extends `parent` by `func`.
   * @param {number} parent
   * @param {number} func
   */
  child(parent, func) {
    const { slots, parents, functions } = this;
    const mask = slots.length - 1;
    let slot = (Math.imul(parent, 0x9e3779b1) + Math.imul(func, 0x85ebca6b)) & mask;
    for (let stack; (stack = slots[slot]); slot = (slot + 1) & mask) {
      if (parents[stack] === parent && functions[stack] === func) return stack;
    }
    parents[this.count] = parent;
    functions[this.count] = func;
    return (slots[slot] = this.count++);
  }

  /**
   * Puts the stacks in preorder, and renumbers `references` to match.
   * @param {Int32Array} references
   */
  finish(references) {
    const sizes = new Int32Array(this.count).fill(1);
    for (let i = this.count - 1; i > 0; i--) sizes[this.parents[i]] += sizes[i];
    const [places, nextChild, parents, functions] = [0, 0, 0, 0].map(
      () => new Int32Array(this.count),
    );
    nextChild[0] = 1;
    for (let i = 1; i < this.count; i++) {
      const place = (places[i] = nextChild[this.parents[i]]);
      nextChild[this.parents[i]] += sizes[i];
      nextChild[i] = place + 1;
      parents[place] = places[this.parents[i]];
      functions[place] = this.functions[i];
    }
    const rowStacks = references.map((stack) => (stack === DROPPED ? DROPPED : places[stack]));
    return { stacks: new Stacks(parents, functions), rowStacks };
  }
}

/** @typedef {{stacks: Stacks, rowStacks: Int32Array}} Shape A tree, and each row's place in it. */

/**
 * @param {Shape} shape
 * @param {number} root What the root becomes.
 * @param {(builder: StackBuilder, parent: number, func: number) => number} place What a stack
 *   becomes, given what its parent became.
 * @returns {Shape}
 */
function rebuild({ stacks, rowStacks }, root, place) {
  const builder = new StackBuilder(stacks.count);
  const places = new Int32Array(stacks.count);
  places[0] = root;
  for (let i = 1; i < stacks.count; i++) {
    places[i] = place(builder, places[stacks.parents[i]], stacks.functions[i]);
  }
  return builder.finish(rowStacks.map((stack) => (stack === DROPPED ? DROPPED : places[stack])));
}

/**
 * Focus keeps the stacks that have a function, from its outermost call on. Drop leaves those
 * stacks out. Hide gives a function's own weight and its callees to its caller.
 * @param {Shape} shape
 * @param {Step} step
 */
export function applyStep(shape, { verb, func: { id } }) {
  return rebuild(shape, verb === "focus" ? DROPPED : 0, (builder, parent, func) => {
    if (func !== id) return parent === DROPPED ? DROPPED : builder.child(parent, func);
    if (verb === "focus") return builder.child(Math.max(parent, 0), func);
    return verb === "hide" ? parent : DROPPED;
  });
}

/**
 * Merges each recursive call, direct or not, into the function's outermost call.
 * @param {Shape} shape
 */
export function foldRecursion(shape) {
  return rebuild(shape, 0, (builder, parent, func) => {
    for (let outer = parent; outer > 0; outer = builder.parents[outer]) {
      if (builder.functions[outer] === func) return outer;
    }
    return builder.child(parent, func);
  });
}
