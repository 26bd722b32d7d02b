// The profile that is embedded in a page or a flame graph, unpacked.
/** @import { Data, Func, Kind, Thread } from "./types.js" */
import { unpack, unpackDifferences } from "./columns.js";
import { Stacks } from "./stacks.js";

/**
 * A function's name in the address. It comes from the text, and not from the place in a table, so
 * that an address still works when the program is profiled again.
 * @param {string} text
 */
function keyOf(text) {
  let hash = 0x811c9dc5; // FNV-1a
  for (let i = 0; i < text.length; i++) hash = Math.imul(hash ^ text.charCodeAt(i), 0x01000193);
  return (hash >>> 7).toString(36);
}

/** @param {string} path */
export const baseName = (path) => path.slice(path.lastIndexOf("/") + 1) || path;

export class Profile {
  /** @type {Map<number, Float64Array>} */
  #weights = new Map();

  /** @param {Data} data */
  constructor(data) {
    this.data = data;
    /** @type {Map<string, Func>} */
    this.byKey = new Map();
    /** The first is the root of every stack, "all". */
    this.functions = this.#unpackFunctions();
    const { count, rises, callees } = data.stacks;
    this.stacks = Stacks.fromRises(
      unpack(rises, new Int32Array(count)),
      unpack(callees, new Int32Array(count)),
    );
    this.#resolveCallees();

    // A row is a stack with weights. Either all rows have a time, or none.
    const { rows } = data;
    const timed = rows.times ? rows.count : 0;
    this.rowStacks = unpackDifferences(rows.stacks, new Int32Array(rows.count));
    this.rowThreads = unpack(rows.threads ?? "", new Int32Array(rows.count));
    this.rowTimes = unpackDifferences(rows.times ?? "", new Float64Array(timed));
    this.rowDurations = unpack(rows.durations ?? "", new Float64Array(timed));
    /** A stretch, such as a wait, fills so many thousandths of its duration. A sample has 0. */
    this.rowStretches = unpack(rows.stretches ?? "", new Int32Array(timed));
    /** @type {Thread[]} */
    this.threads = data.threads ?? [];
    this.duration = Math.max(data.duration ?? 0, 1);
  }

  /** Turns the stacks' callees into functions. put_callees() in data.c says how they are given. */
  #resolveCallees() {
    const { functions, parents, count } = this.stacks;
    /** @type {number[][]} */
    const known = this.functions.map(() => []);
    for (let i = 1; i < count; i++) {
      const callees = known[functions[parents[i]]];
      if (functions[i] < callees.length) functions[i] = callees[functions[i]];
      else callees.push((functions[i] -= callees.length));
    }
  }

  /** @returns {Func[]} */
  #unpackFunctions() {
    const { names, modules, kinds, shades, relays } = this.data.functions;
    const [module, kind, shade, relay] = [modules, kinds, shades, relays].map((column) =>
      unpack(column, new Int32Array(names.length)),
    );
    return names.map((name, id) => {
      const path = this.data.modules[module[id]];
      let key = keyOf(`${name}\n${baseName(path)}`);
      for (let twin = 1, first = key; this.byKey.has(key); twin++) key = `${first}_${id + twin}`;
      const { name: kindName, shades: colours } = this.data.kinds[kind[id]];
      const func = {
        id,
        key,
        name,
        module: path,
        kind: kindName,
        colour: colours[shade[id]],
        relays: relay[id] === 1,
      };
      this.byKey.set(key, func);
      return func;
    });
  }

  /**
   * What each row weighs.
   * @param {number} weight An index of `data.weights`.
   */
  rowWeights(weight) {
    const { column } = this.data.weights[weight];
    const weights =
      this.#weights.get(weight) ?? unpack(column, new Float64Array(this.rowStacks.length));
    this.#weights.set(weight, weights);
    return weights;
  }

  /**
   * The kinds of frame that it has, other than threads.
   * @returns {Kind[]}
   */
  legend() {
    const used = new Set(this.functions.map((func) => func.kind));
    return this.data.kinds.filter(({ name }) => used.has(name) && name !== "thread");
  }
}
