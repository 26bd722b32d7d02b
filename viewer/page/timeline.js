// The timeline: a track for each thread, under its process. Only the tracks in sight are elements.
/** @import { Track } from "../model/tracks.js" */
/** @import { Session } from "../parts/session.js" */
/** @import { Tooltip } from "../parts/tooltip.js" */
import { Tracks } from "../model/tracks.js";
import { Memo } from "../model/view.js";
import { button, html, onKeys, reveal, setAttributes, setChildren, swatch } from "../parts/dom.js";
import { formatAmount, formatShare } from "../parts/figures.js";
import { functionLabel } from "./cells.js";
import { listenForDrags, listenForRangeKeys, spanOf, zoomToRange } from "./range_input.js";
import { formatMoment, ticks } from "./ruler.js";
import { TrackPainter } from "./track_painter.js";

const FEW_TRACKS = 4;
const TRACK_GAP = 3;
const TOOLTIP_FRAMES = 8;

export class Timeline {
  #memo = new Memo();
  #axis = html("div", { class: "axis" });
  #ticks = html("div");
  #range = html("div", { id: "range" });
  #body = html("div", { class: "body" });
  #scroller = html(
    "div",
    {
      id: "tracks",
      tabindex: 0,
      role: "listbox",
      "aria-label": "Threads over time",
      "aria-multiselectable": true,
    },
    this.#body,
  );
  /** @type {Map<Track, {row: HTMLElement, canvas: HTMLCanvasElement, scene?: unknown}>} */
  #drawn = new Map();
  #cursor = 0;

  /**
   * @param {Session} session
   * @param {Tooltip} tooltip
   */
  constructor(session, tooltip) {
    this.session = session;
    this.tooltip = tooltip;
    this.tracks = new Tracks(session.profile);
    this.painter = new TrackPainter(session.view, this.tracks);
    const { length } = this.tracks.list;
    this.rowHeight = length === 1 ? 44 : length <= FEW_TRACKS ? 28 : 22;
    if (length > FEW_TRACKS) this.#scroller.style.resize = "vertical";

    const zoomIn = button(
      { title: "Show only the range (+)" },
      () => zoomToRange(session),
      "Zoom in",
    );
    const zoomOut = button(
      { title: "Show all the time (-)" },
      () => session.go({ span: null }),
      "Out",
    );
    const corner = html(
      "div",
      { class: "corner" },
      html("span", {}, "Drag for a range"),
      zoomIn,
      zoomOut,
    );
    const ruler = html(
      "div",
      { class: "ruler" },
      corner,
      setChildren(this.#axis, [this.#ticks, this.#range]),
    );
    const style = `--track: ${this.rowHeight}px; --tracks: ${length * this.rowHeight}px`;
    this.element = html(
      "section",
      { id: "timeline", "aria-label": "Timeline", style },
      ruler,
      this.#scroller,
    );
    session.watch(() => {
      const { range, span } = session.state;
      zoomIn.hidden = !range || `${range}` === `${span}`;
      zoomOut.hidden = !span;
    });
    this.#listen();
  }

  #listen() {
    const { session, element } = this;
    const scroller = this.#scroller;
    element.addEventListener("pointerenter", () => session.view.warmUp(), { once: true });
    listenForDrags(session, element, this.#axis);
    listenForRangeKeys(session, scroller);
    scroller.addEventListener("scroll", () => this.render());
    new ResizeObserver(() => this.render()).observe(scroller);
    scroller.addEventListener("mousemove", (event) => this.#point(event));
    scroller.addEventListener("mouseleave", () => this.tooltip.hide());
    element.addEventListener("pointerdown", () => this.tooltip.hide());
    /** @param {number} distance */
    const move = (distance) => {
      this.#cursor = Math.min(Math.max(this.#cursor + distance, 0), this.tracks.list.length - 1);
      reveal(scroller, this.#cursor * this.rowHeight, this.rowHeight, 0);
      this.render();
    };
    onKeys(scroller, {
      ArrowUp: () => move(-1),
      ArrowDown: () => move(1),
      Enter: () => this.#choose(this.#cursor, false),
      " ": () => this.#choose(this.#cursor, true),
    });
  }

  /**
   * Chooses a track's threads, in place of the others or as well. Doing so again undoes it.
   * @param {number} index
   * @param {boolean} asWell
   */
  #choose(index, asWell) {
    const { threads } = this.tracks.list[(this.#cursor = index)];
    const before = new Set(this.session.state.threads);
    const had = threads.every((thread) => before.has(thread));
    const after = new Set(asWell ? before : []);
    const undoes = had && (asWell || before.size === threads.length);
    for (const thread of threads) after[undoes ? "delete" : "add"](thread);
    const isAll = after.size === this.session.profile.threads.length;
    this.session.go({ threads: isAll ? [] : [...after].sort((left, right) => left - right) });
  }

  render() {
    const gutter = this.#scroller.offsetWidth - this.#scroller.clientWidth;
    this.element.style.setProperty("--gutter", `${gutter}px`);
    const width = this.#axis.clientWidth;
    if (width === 0) return;
    const { range, threads } = this.session.state;
    const span = spanOf(this.session);
    this.#memo.get("ticks", [`${span}`, width], () => setChildren(this.#ticks, ticks(span, width)));
    const [from, to] = (range ?? span).map((time) =>
      Math.min(Math.max((100 * (time - span[0])) / (span[1] - span[0]), 0), 100),
    );
    setAttributes(this.#range, {
      hidden: range ? null : "",
      style: `--from: ${from}%; --to: ${to}%; height: ${this.element.clientHeight}px`,
    });

    const { scrollTop, clientHeight } = this.#scroller;
    const first = Math.floor(scrollTop / this.rowHeight);
    const inSight = this.tracks.list.slice(first, first + clientHeight / this.rowHeight + 2);
    for (const [track, { row }] of this.#drawn) {
      if (!inSight.includes(track) && this.#drawn.delete(track)) row.remove();
    }
    const scene = this.painter.prepare(span, width);
    const chosen = new Set(threads);
    for (const [i, track] of inSight.entries()) {
      const drawn = this.#drawn.get(track) ?? this.#addRow(track, first + i);
      if (drawn.scene !== scene)
        this.painter.paint(drawn.canvas, track, scene, this.rowHeight - TRACK_GAP);
      drawn.scene = scene;
      const isLeftOut = chosen.size > 0 && !track.threads.some((thread) => chosen.has(thread));
      setAttributes(drawn.row, {
        id: first + i === this.#cursor ? "track-cursor" : null,
        class: `track ${track.level}${isLeftOut ? " left-out" : ""}`,
        "aria-selected": track.threads.every((thread) => chosen.has(thread)),
      });
    }
    setAttributes(this.#scroller, { "aria-activedescendant": "track-cursor" });
  }

  /**
   * @param {Track} track
   * @param {number} index
   */
  #addRow(track, index) {
    const title = `${track.name} ${track.id}\nClick to choose it, and Ctrl-click to choose several`;
    const name = [html("span", { class: "label" }, track.name), html("small", {}, track.id)];
    const label = html("div", { class: "who", title }, ...name);
    label.addEventListener("click", ({ ctrlKey, metaKey, shiftKey }) =>
      this.#choose(index, ctrlKey || metaKey || shiftKey),
    );
    const canvas = html("canvas");
    const style = `top: ${index * this.rowHeight}px`;
    const row = this.#body.appendChild(html("div", { role: "option", style }, label, canvas));
    const drawn = { row, canvas, scene: undefined };
    this.#drawn.set(track, drawn);
    return drawn;
  }

  /** @param {MouseEvent} event */
  #point(event) {
    const { left, width } = this.#axis.getBoundingClientRect();
    const fraction = (event.clientX - left) / width;
    const [track] = [...this.#drawn].find(([, { canvas }]) => canvas === event.target) ?? [];
    if (!track || fraction < 0 || event.buttons) return this.tooltip.hide();
    const span = spanOf(this.session);
    const scene = this.painter.prepare(span, this.#axis.clientWidth);
    const { parts, isTime, stack } = this.painter.sliceAt(track, scene, fraction);
    /** @param {number} sum */
    const amount = (sum) => {
      if (!isTime) return formatAmount(sum, this.session.view.unit);
      return track.threads.length > 1
        ? `${sum.toFixed(2)} threads`
        : formatShare(Math.min(sum, 1), 1, 0);
    };
    const lines = parts.map(({ kind, sum }) =>
      html("span", {}, swatch(kind.shades[0]), `${kind.name}: ${amount(sum)}`),
    );
    const length = span[1] - span[0];
    const moment = formatMoment(span[0] + fraction * length, length / width);
    this.tooltip.show(event, `${track.name} ${track.id}`, [
      `At ${moment}`,
      ...lines,
      stack > 0 && this.#innerFrames(stack),
    ]);
  }

  /** @param {number} stack */
  #innerFrames(stack) {
    const { functions, stacks } = this.session.profile;
    const frames = [];
    let at = stack;
    for (
      let inner = "";
      stacks.parents[at] > 0 && frames.length < TOOLTIP_FRAMES;
      at = stacks.parents[at]
    ) {
      const func = functions[stacks.functions[at]];
      // The kernel's frames would leave no room for the program's own, so only the innermost shows.
      if (func.kind === "kernel" && inner === "kernel") continue;
      frames.push(html("div", { class: "function" }, ...functionLabel(func)));
      inner = func.kind;
    }
    const heading = html("div", { class: "hint" }, "Its commonest stack here");
    return html("div", { class: "frames" }, heading, ...frames, stacks.parents[at] > 0 && "⋯");
  }
}
