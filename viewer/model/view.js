// The figures for a state. Each is worked out when it is first asked for, and kept until the parts
// of the state that it depends on change.
/** @import { Profile } from "./profile.js" */
/** @import { Shape } from "./stacks.js" */
/** @import { Call, Tree } from "./trees.js" */
/** @import { State } from "./types.js" */
import { changeOf } from "./change.js";
import { Measure, filterWeights } from "./measure.js";
import { findMatches } from "./search.js";
import { applyStep, foldRecursion } from "./stacks.js";
import { markedWeight, totalsBy } from "./totals.js";
import { InvertedTree, UprightTree, follow } from "./trees.js";

/** Keeps results by name, each for as long as its inputs stay the same. */
export class Memo {
  /** @type {Map<string, {inputs: unknown[], result: unknown}>} */
  #kept = new Map();

  /**
   * @template Result
   * @param {string} name
   * @param {unknown[]} inputs
   * @param {() => Result} work
   */
  get(name, inputs, work) {
    let kept = this.#kept.get(name);
    if (!kept?.inputs.every((input, i) => input === inputs[i])) {
      this.#kept.set(name, (kept = { inputs, result: work() }));
    }
    return /** @type {Result} */ (kept.result);
  }
}

export class View {
  #memo = new Memo();

  /**
   * @param {Profile} profile
   * @param {State} state
   */
  constructor(profile, state) {
    this.profile = profile;
    this.state = state;
    this.comparison = profile.data.comparison;
  }

  get unit() {
    return this.profile.data.weights[this.state.weight].unit;
  }

  /**
   * The stacks after each focus, hide and drop.
   * @returns {Shape}
   */
  get shape() {
    return this.state.steps.reduce(
      (shape, step, i) =>
        this.#memo.get(`step ${i}`, [shape.stacks, step.verb, step.func], () =>
          applyStep(shape, step),
        ),
      /** @type {Shape} */ (this.profile),
    );
  }

  /**
   * Room for a result that replaces the last of its name. Fresh memory would take as long as the
   * sums do. The array is a new one each time, so that a Memo sees the change.
   * @param {string} name
   * @param {number} length
   */
  #room(name, length) {
    const kept = this.#memo.get(`room ${name}`, [length], () => new Float64Array(length));
    return new Float64Array(kept.buffer);
  }

  rowWeights(weight = this.state.weight) {
    const { profile } = this;
    const { range, threads } = this.state;
    if (!range && threads.length === 0) return profile.rowWeights(weight);
    const name = `rows ${weight}`;
    return this.#memo.get(name, [`${range}`, `${threads}`], () =>
      filterWeights(this.#room(name, profile.rowStacks.length), profile, {
        weight,
        range,
        threads,
      }),
    );
  }

  /** Filters once for nothing, so that the first real filter finds its code and memory ready. */
  warmUp() {
    const { profile, state } = this;
    if (state.range || state.threads.length > 0) return;
    const name = `rows ${state.weight}`;
    const room = this.#room(name, profile.rowStacks.length);
    this.#memo.get(name, ["", ""], () => filterWeights(room, profile, state));
  }

  /** Folding changes only the trees, so that a function's figures stay true. */
  measure(weight = this.state.weight, folded = false) {
    const { shape } = this;
    const used = folded ? this.#memo.get("folded", [shape], () => foldRecursion(shape)) : shape;
    const rows = this.rowWeights(weight);
    const name = `measure ${weight} ${folded}`;
    return this.#memo.get(
      name,
      [used, rows],
      () => new Measure(used, rows, this.#room(name, used.stacks.count + 1).fill(0)),
    );
  }

  /** The weight of which every share is a part. */
  get whole() {
    return this.measure().whole;
  }

  /** The weight of the profile without any filter. */
  get unfiltered() {
    const rows = this.profile.rowWeights(this.state.weight);
    return this.#memo.get("unfiltered", [rows], () => rows.reduce((sum, row) => sum + row, 0));
  }

  /** @returns {Tree} */
  get tree() {
    const { weight, folded, inverted } = this.state;
    const { functions } = this.profile;
    const measure = this.measure(weight, folded);
    return this.#memo.get("tree", [measure, inverted], () => {
      const others = this.comparison ? [this.measure(1 - weight, folded)] : [];
      return inverted
        ? new InvertedTree(functions, measure, others)
        : new UprightTree(functions, measure);
    });
  }

  get zoomed() {
    return follow(this.tree, this.state.zoom);
  }

  /** The selected node, if the tree has it. */
  get cursor() {
    const { path } = this.state;
    const call = follow(this.tree, path);
    return path.length > 0 && call.depth === path.length ? call : null;
  }

  functionTotals(weight = this.state.weight) {
    const measure = this.measure(weight);
    return this.#memo.get(`functions ${weight}`, [measure], () =>
      totalsBy(measure, null, this.profile.functions.length),
    );
  }

  get matches() {
    const { search } = this.state;
    return this.#memo.get("matches", [search], () => findMatches(this.profile.functions, search));
  }

  get matchedWeight() {
    const { matches } = this;
    const measure = this.measure();
    return this.#memo.get("matched", [matches, measure], () =>
      matches ? markedWeight(measure, matches.marked) : 0,
    );
  }

  /** Tests whether a node has a match among its descendants. */
  get leadsToMatch() {
    const { matches, tree } = this;
    return this.#memo.get("leads", [matches, tree], () =>
      matches ? tree.leadsTo(matches.marked) : () => false,
    );
  }

  /**
   * In a comparison, how much a thing has changed.
   * @param {(weight: number) => number} weigh
   */
  change(weigh) {
    return this.comparison ? changeOf(this.comparison, weigh(0), weigh(1)) : null;
  }

  /** @param {Call} call */
  callChange(call) {
    return this.change((weight) => this.tree.weigh(call, this.measure(weight, this.state.folded)));
  }
}
