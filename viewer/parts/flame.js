// The flame graph, of both the page and the SVG.
/** @import { Call } from "../model/trees.js" */
/** @import { Box } from "./flame_layout.js" */
/** @import { Session } from "./session.js" */
/** @import { Tooltip } from "./tooltip.js" */
import { changeColour } from "../model/change.js";
import { fit } from "../model/names.js";
import { heaviestFirst, hottestBelow, isWithin, pathTo } from "../model/trees.js";
import { Memo } from "../model/view.js";
import { describeCall, describeCrowd } from "./describe.js";
import { html, onKeys, reveal, setAttributes, setChildren, svg } from "./dom.js";
import { hotRow, layOut } from "./flame_layout.js";
import { selecting } from "./session.js";

// In pixels.
const FLAME_ROW = 17;
const FLAME_MARGIN = 12;
const LABEL_PADDING = 3;
const LABEL_BASELINE = 12;
const LABEL_CHARACTER = 6.7;
const BOX_GAP = 0.6;
const NARROWEST_ELEMENT = 12; // Narrower boxes of one colour are drawn together, as one path.
const NARROWEST_FOUND = 40;

export class Flame {
  #memo = new Memo();
  #boxes = svg("g", { id: "boxes" });
  #hover = svg("rect", { class: "hover", rx: 2 });
  #cursor = svg("rect", { class: "cursor", rx: 2 });
  #picture = svg("svg", { "aria-hidden": true }, this.#boxes, this.#hover, this.#cursor);
  #spoken = html("div", { class: "spoken", "aria-live": "polite" });
  element = html(
    "div",
    { id: "pane", tabindex: 0, role: "application", "aria-label": "Flame graph" },
    this.#picture,
    this.#spoken,
  );
  /** @type {Box[][]} */
  #rows = [];
  #width = 0;
  #height = 0;
  #paneHeight = 0;
  /** @type {MouseEvent | null} */
  #pointer = null;

  /**
   * @param {Session} session
   * @param {Tooltip} tooltip
   */
  constructor(session, tooltip) {
    this.session = session;
    this.view = session.view;
    this.tooltip = tooltip;
    const { element } = this;
    element.addEventListener("mousemove", (event) => this.#point(event));
    element.addEventListener("mouseleave", () => this.#point(null));
    element.addEventListener("scroll", () => this.#point(this.#pointer));
    element.addEventListener("click", (event) => {
      const box = this.#boxAt(event);
      if (box) this.#zoom(box.call);
    });
    const at = () => this.view.cursor ?? this.view.zoomed;
    const inward = () => this.#select([...this.view.tree.children(at())].sort(heaviestFirst)[0]);
    const outward = () => this.#select(at().parent);
    onKeys(element, {
      ArrowUp: () => (this.view.state.inverted ? outward() : inward()),
      ArrowDown: () => (this.view.state.inverted ? inward() : outward()),
      ArrowLeft: () => this.#select(this.#beside(at(), -1)),
      ArrowRight: () => this.#select(this.#beside(at(), 1)),
      Home: () => this.#select(this.view.tree.children(this.view.tree.root)[0]),
      End: () => this.#select(hottestBelow(this.view.tree, at())),
      Enter: () => this.#zoom(at()),
      Backspace: () => session.go({ zoom: pathTo(this.view.zoomed).slice(0, -1) }),
    });
    new ResizeObserver(() => this.render()).observe(element);
  }

  render() {
    const { view, element } = this;
    const { clientWidth, clientHeight } = element;
    if (clientWidth === 0) return this.#point(null);
    const { tree, zoomed, matches, cursor } = view;
    const fromBottom = this.#height - element.scrollTop - this.#paneHeight;
    this.#paneHeight = clientHeight;
    this.#memo.get("drawn", [zoomed, matches, clientWidth, clientHeight], () => {
      this.#width = clientWidth - 2 * FLAME_MARGIN;
      this.#rows = layOut(tree, zoomed, this.#width);
      this.#height = Math.max(this.#rows.length * FLAME_ROW + FLAME_MARGIN, clientHeight);
      setAttributes(this.#picture, { width: clientWidth, height: this.#height });
      this.#draw();
      // A graph that grows upwards keeps its distance from the bottom, so that rows stay in place.
      if (!tree.inverted) element.scrollTop = this.#height - clientHeight - fromBottom;
    });
    const { folded, steps } = view.state;
    this.#memo.get("opened", [tree.inverted, folded, steps.length], () => this.#scrollToStart());
    const box = cursor && this.#rows[cursor.depth]?.find((one) => this.#holds(one, cursor));
    this.#outline(this.#cursor, box);
    this.#memo.get("followed", [cursor], () => {
      if (!cursor) return;
      reveal(element, this.#top(cursor.depth), FLAME_ROW, 4 * FLAME_ROW);
      this.#spoken.textContent = [cursor.func.name, ...describeCall(view, cursor)].join(", ");
    });
    this.#point(this.#pointer);
  }

  /**
   * Selects a node, and zooms so that it is wide enough to read, with as much around it as can be.
   * @param {Call} call
   */
  show(call) {
    /** @param {Call} outer */
    const isReadableIn = (outer) => (this.#width * call.total) / outer.total >= NARROWEST_FOUND;
    let zoom = call;
    while (zoom.parent && isReadableIn(zoom.parent)) zoom = zoom.parent;
    this.session.adjust({ ...selecting(call), zoom: pathTo(zoom) });
  }

  /** Starts at the root, unless the weight is far from it, as in a deep recursion. */
  #scrollToStart() {
    const { element } = this;
    const { inverted } = this.view.tree;
    element.scrollTop = inverted ? 0 : this.#height;
    if (inverted || this.#rows.length === 0) return;
    const row = hotRow(this.#rows);
    const isFar = row * FLAME_ROW > 2 * element.clientHeight;
    const hasHotBox = this.#rows[row].some(({ call }) => 10 * call.self >= this.view.whole);
    if (isFar || hasHotBox) reveal(element, this.#top(row), FLAME_ROW, 4 * FLAME_ROW);
  }

  /** @param {number} depth */
  #top(depth) {
    if (this.view.tree.inverted) return depth * FLAME_ROW + FLAME_MARGIN / 2;
    return this.#height - FLAME_MARGIN / 2 - (depth + 1) * FLAME_ROW;
  }

  #draw() {
    const { matches, zoomed, leadsToMatch, comparison } = this.view;
    /** @type {(call: Call) => boolean} */
    const hasMatch = (call) => matches?.marked[call.func.id] === 1 || leadsToMatch(call);
    /** @param {Box} box */
    const styleOf = ({ call, crowd, last }) => {
      if (matches && !crowd && matches.marked[call.func.id]) return "match";
      if (matches && last && (crowd ?? [call]).some(hasMatch)) return "hides-match";
      return crowd ? "crowd" : "";
    };
    /** @param {Call} call */
    const colourOf = (call) => {
      const change = this.view.callChange(call);
      return comparison && change ? changeColour(comparison, change) : call.func.colour;
    };
    const elements = [];
    /** @type {Map<string, string>} */
    const paths = new Map();
    for (const [depth, row] of this.#rows.entries()) {
      const y = this.#top(depth);
      for (const box of row) {
        const [colour, name] = [colourOf(box.call), box.call.func.name];
        const style = styleOf(box);
        const x = +(FLAME_MARGIN + box.x).toFixed(1);
        const width = +Math.max(box.width - BOX_GAP, BOX_GAP).toFixed(1);
        if (box.crowd || box.width < NARROWEST_ELEMENT) {
          const paint = style || colour;
          paths.set(paint, `${paths.get(paint) ?? ""}M${x} ${y}h${width}v${FLAME_ROW - 1}H${x}z`);
          continue;
        }
        const label = fit(name, Math.floor((box.width - 2 * LABEL_PADDING) / LABEL_CHARACTER));
        elements.push(
          svg(
            "g",
            { class: depth < zoomed.depth ? `${style} outer` : style || null },
            svg("rect", { x, y, width, height: FLAME_ROW - 1, rx: 2, fill: colour }),
            label && svg("text", { x: x + LABEL_PADDING, y: y + LABEL_BASELINE }, label),
          ),
        );
      }
    }
    for (const [paint, d] of paths) {
      const fill = paint.startsWith("#") ? paint : null;
      elements.push(svg("g", { class: fill ? null : paint }, svg("path", { d, fill })));
    }
    setAttributes(setChildren(this.#boxes, elements), { class: matches && "searching" });
  }

  /** @type {(box: Box, call: Call) => boolean} */
  #holds = (box, call) => box.call === call || (box.crowd?.includes(call) ?? false);

  /**
   * @param {SVGRectElement} outline
   * @param {Box | null | undefined} box
   */
  #outline(outline, box) {
    setAttributes(outline, {
      x: FLAME_MARGIN + (box?.x ?? 0),
      y: this.#top(box?.call.depth ?? 0),
      width: box ? Math.max(box.width - BOX_GAP, 1) : 0,
      height: FLAME_ROW - 1,
    });
  }

  /** @param {MouseEvent} pointer */
  #boxAt({ clientX, clientY }) {
    const { left, top } = this.element.getBoundingClientRect();
    const x = clientX - left - FLAME_MARGIN;
    const rows = Math.floor((clientY - top + this.element.scrollTop - this.#top(0)) / FLAME_ROW);
    const row = this.#rows[this.view.tree.inverted ? rows : -rows];
    return row?.find((box) => x >= box.x && x < box.x + box.width);
  }

  /** @param {MouseEvent | null} pointer */
  #point(pointer) {
    const box = pointer && this.#boxAt(pointer);
    if (box?.crowd && box.crowd.length > 1) {
      this.tooltip.show(
        /** @type {MouseEvent} */ (pointer),
        ...describeCrowd(this.view, box.crowd),
      );
    } else if (pointer && box) {
      const lines = describeCall(this.view, box.call);
      const hint = html("span", { class: "hint" }, "Click to zoom, c to copy the name");
      this.tooltip.show(pointer, box.call.func.name, [...lines, hint]);
    } else if (this.#pointer) {
      this.tooltip.hide();
    }
    this.#pointer = pointer;
    this.#outline(this.#hover, box);
    this.element.classList.toggle("pointing", Boolean(box));
  }

  /**
   * The next sibling, however narrow, or else the next box in the row.
   * @param {Call} call
   * @param {1 | -1} side
   */
  #beside(call, side) {
    const siblings = call.parent ? this.view.tree.children(call.parent) : [];
    const row = this.#rows[call.depth] ?? [];
    const place = row.findIndex((box) => this.#holds(box, call));
    return siblings[siblings.indexOf(call) + side] ?? (place < 0 ? null : row[place + side]?.call);
  }

  /** @param {Call | null | undefined} call */
  #select(call) {
    if (!call) return;
    const { zoomed } = this.view;
    const isInView = isWithin(call, zoomed) || isWithin(zoomed, call);
    this.#point(null);
    this.session.adjust({ ...selecting(call), zoom: pathTo(isInView ? zoomed : call) });
    const isDrawn = this.#rows[call.depth]?.some((box) => box.call === call && !box.crowd);
    if (!isDrawn) this.show(call);
  }

  /** @param {Call} call */
  #zoom(call) {
    this.session.go({ ...selecting(call), zoom: pathTo(call) });
  }
}
