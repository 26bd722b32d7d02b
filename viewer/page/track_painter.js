// Paints a track: what it did, by the kind of its innermost frames, and where the selected
// function or the search's matches were on its stack.
/** @import { Binning, Track, Tracks } from "../model/tracks.js" */
/** @import { Range } from "../model/types.js" */
/** @import { View } from "../model/view.js" */
import { Memo } from "../model/view.js";

const SLICE_PIXELS = 2;
const MOST_KEPT_TRACKS = 256;
const SELECTED_COLOUR = "#8f3a0c";
const SPREAD_KINDS = ["not sampled", "runnable", "blocked"];
const MATCH_COLOUR = "#e0479c";

/** @typedef {{binning: Binning, bins: Map<Track, Float32Array>}} Bins */

export class TrackPainter {
  #memo = new Memo();

  /**
   * @param {View} view
   * @param {Tracks} tracks
   */
  constructor(view, tracks) {
    this.view = view;
    this.tracks = tracks;
    const { data, functions, stacks } = view.profile;
    this.kinds = data.kinds;
    const names = data.kinds.map(({ name }) => name);
    const kindOf = Int8Array.from(functions, ({ kind }) => names.indexOf(kind));
    this.layers = new Int8Array(stacks.count);
    for (let i = 0; i < stacks.count; i++) this.layers[i] = kindOf[stacks.functions[i]];
    this.blocked = names.indexOf("blocked");
  }

  /**
   * Gets ready to paint. The result changes whenever the tracks would look different.
   * @param {Range} span
   * @param {number} width
   */
  prepare(span, width) {
    const { profile, state, matches } = this.view;
    const count = Math.max(Math.floor(width / SLICE_PIXELS), 1);
    const isClock = profile.data.weights[state.weight].clock;
    const weights = isClock ? null : profile.rowWeights(state.weight);
    /** @type {Bins} */
    const base = this.#memo.get("base", [`${span}`, count, weights], () => ({
      binning: { span, count, weights, layers: this.layers, layerCount: this.kinds.length },
      bins: new Map(),
    }));
    const wanted = matches ?? (state.selected?.kind === "thread" ? null : state.selected);
    return this.#memo.get("scene", [base, wanted], () => {
      /** @type {Bins | null} */
      const marks = wanted && {
        binning: { ...base.binning, layers: this.#markedStacks(), layerCount: 1 },
        bins: new Map(),
      };
      return { base, marks, colour: matches ? MATCH_COLOUR : SELECTED_COLOUR };
    });
  }

  /** Layer 0 for each stack that has a wanted function. */
  #markedStacks() {
    const { profile, state, matches } = this.view;
    const { parents, functions, count } = profile.stacks;
    const marked = matches?.marked ?? new Uint8Array(profile.functions.length);
    if (!matches && state.selected) marked[state.selected.id] = 1;
    const layers = new Int8Array(count).fill(-1);
    for (let i = 1; i < count; i++)
      if (layers[parents[i]] === 0 || marked[functions[i]]) layers[i] = 0;
    return layers;
  }

  /**
   * @param {Bins} kept
   * @param {Track} track
   */
  #binsOf({ binning, bins }, track) {
    if (bins.size > MOST_KEPT_TRACKS) bins.clear();
    const found = bins.get(track) ?? this.tracks.bin(track, binning);
    bins.set(track, found);
    return found;
  }

  /**
   * Blocked time would drown the rest in a track of many threads, which therefore lacks it.
   * @param {Track} track
   */
  #layersOf(track) {
    return [...this.kinds.keys()].filter((i) => i !== this.blocked || track.threads.length === 1);
  }

  /**
   * The sum that fills a track's height. For time, that is at least one thread's.
   * @param {Bins} base
   * @param {Track} track
   */
  #fullHeight(base, track) {
    const { count, weights } = base.binning;
    if (!weights && track.threads.length === 1) return 1;
    const scaled = weights ? this.tracks.list[0] : track;
    const bins = this.#binsOf(base, scaled);
    const layers = this.#layersOf(scaled);
    let most = 1;
    for (let slice = 0; slice < count; slice++) {
      const sum = layers.reduce((below, layer) => below + bins[layer * count + slice], 0);
      most = Math.max(most, sum);
    }
    return most;
  }

  /**
   * @param {HTMLCanvasElement} canvas
   * @param {Track} track
   * @param {ReturnType<TrackPainter["prepare"]>} scene
   * @param {number} height
   */
  paint(canvas, track, { base, marks, colour }, height) {
    const { count } = base.binning;
    [canvas.width, canvas.height] = [count, Math.round(height * devicePixelRatio)];
    const context = canvas.getContext("2d");
    if (!context) return;
    const scale = canvas.height / this.#fullHeight(base, track);
    /** @type {(sums: Float32Array, floors: Float32Array, fill: string, least?: number) => void} */
    const paintLayer = (sums, floors, fill, least = 1) => {
      context.fillStyle = fill;
      for (let slice = 0; slice < count; slice++) {
        if (sums[slice] === 0) continue;
        const size = Math.max(sums[slice] * scale, floors[slice] === 0 ? least : 0);
        floors[slice] += size;
        context.fillRect(slice, canvas.height - floors[slice], 1, size);
      }
    };
    const bins = this.#binsOf(base, track);
    const floors = new Float32Array(count);
    for (const layer of this.#layersOf(track)) {
      const sums = bins.subarray(layer * count, (layer + 1) * count);
      // What was sampled stands out, and even a lone sample shows.
      const { name, shades } = this.kinds[layer];
      const isSampled = !SPREAD_KINDS.includes(name);
      context.globalAlpha = isSampled ? 1 : 0.5;
      paintLayer(sums, floors, shades[0], isSampled ? 1 : 0);
    }
    context.globalAlpha = 0.85;
    if (marks && track.threads.length === 1) {
      paintLayer(this.#binsOf(marks, track), floors.fill(0), colour);
    }
  }

  /**
   * What a track did in the slice at a fraction of its width.
   * @param {Track} track
   * @param {ReturnType<TrackPainter["prepare"]>} scene
   * @param {number} fraction
   */
  sliceAt(track, { base }, fraction) {
    const { count, weights } = base.binning;
    const bins = this.#binsOf(base, track);
    const slice = Math.min(Math.floor(fraction * count), count - 1);
    const parts = this.kinds.map((kind, layer) => ({ kind, sum: bins[layer * count + slice] }));
    const { profile, state } = this.view;
    const [start, end] = base.binning.span;
    const [from, to] = [slice, slice + 1].map((edge) => start + ((end - start) * edge) / count);
    const drawn = this.#layersOf(track);
    const stack = this.tracks.heaviestStack(
      track,
      [from, to],
      profile.rowWeights(state.weight),
      (one) => drawn.includes(this.layers[one]),
    );
    return { parts: parts.filter(({ sum }) => sum > 0), isTime: !weights, stack };
  }
}
