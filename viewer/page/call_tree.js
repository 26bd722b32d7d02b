// The call tree as a table whose rows open and close.
/** @import { Call } from "../model/trees.js" */
/** @import { Session } from "../parts/session.js" */
/** @import { Column } from "./table.js" */
import { baseName } from "../model/profile.js";
import { heaviestFirst, hottestBelow, pathTo } from "../model/trees.js";
import { Memo } from "../model/view.js";
import { html, onKeys } from "../parts/dom.js";
import { selecting } from "../parts/session.js";
import { changeColumns, functionLabel, weightColumn } from "./cells.js";
import { Table } from "./table.js";

const INDENT = 12;
/** The most of the table's width that indents take. */
const INDENT_SHARE = 0.3;
/** At first, the rows with this share of the whole are open, down to this depth. */
const OPEN_SHARE = 0.25;
const OPEN_DEPTH = 20;

/**
 * Which rows are open, by function, so that they stay open when the filter changes.
 * @typedef {{open?: boolean, children: Map<number, Opening>}} Opening
 */

export class CallTree {
  #memo = new Memo();
  /** @type {Opening} */
  #openings = { children: new Map() };
  /** @type {Set<Call>} */
  #open = new Set();
  #changes = 0;
  #leastDepth = 0;
  #indent = INDENT;

  /** @param {Session} session */
  constructor(session) {
    const { view } = session;
    this.view = view;
    /** @param {Call | null | undefined} call */
    const select = (call) => call?.parent && session.adjust({ ...selecting(call), zoom: [] });
    this.select = select;
    /** @type {Table<Call>} */
    this.table = new Table(
      { id: "tree", role: "treegrid", "aria-label": "Call tree" },
      {
        select: (/** @type {Call} */ call) => select(call),
        prepare: (calls) => this.#fitIndents(calls),
        open: (call) => this.#setOpen(call, !this.#open.has(call)),
        attributes: (call) => ({
          class: view.matches?.marked[call.func.id] ? "row match" : "row",
          "aria-level": call.depth,
          "aria-expanded": view.tree.children(call).length > 0 ? this.#open.has(call) : null,
        }),
      },
    );
    this.element = this.table.element;
    /** @param {MouseEvent} event */
    const clickTwisty = (event) => {
      const call = this.table.rowAt(event);
      if (!call || !(event.target instanceof Element) || !event.target.matches(".twisty")) return;
      event.stopPropagation();
      select(call);
      this.#setOpen(call, !this.#open.has(call));
    };
    this.element.addEventListener("click", clickTwisty, { capture: true });
    /** @type {(act: (call: Call) => unknown) => () => unknown} */
    const withCursor = (act) => () => view.cursor && act(view.cursor);
    onKeys(this.element, {
      ArrowRight: withCursor((call) =>
        this.#open.has(call) ? select(this.#sorted(call)[0]) : this.#setOpen(call, true),
      ),
      ArrowLeft: withCursor((call) =>
        this.#open.has(call) ? this.#setOpen(call, false) : select(call.parent),
      ),
      "*": () => select(hottestBelow(view.tree, view.cursor ?? view.tree.root)),
    });
  }

  render() {
    const { view } = this;
    const { tree, cursor, state } = view;
    this.#memo.get("openings", [state.inverted, state.folded, state.steps.length], () => {
      this.#openings = { children: new Map() };
    });
    this.#memo.get("cursor", [cursor], () => {
      let opening = this.#openings;
      for (const { id } of cursor ? state.path.slice(0, -1) : []) {
        (opening = this.#child(opening, id)).open = true;
      }
      this.#changes++;
    });
    const rows = this.#memo.get("rows", [tree, this.#changes], () => this.#listRows());
    /** @type {Column<Call>[]} */
    const figures = view.comparison
      ? changeColumns(view, "Total", (call) => view.callChange(call))
      : [
          weightColumn(view, "Total", (call) => call.total),
          weightColumn(view, "Self", (call) => call.self),
        ];
    /** @type {Column<Call>[]} */
    const columns = [
      ...figures.map((column) => ({ ...column, key: undefined })),
      {
        name: "function",
        title: state.inverted ? "Function, and its callers" : "Function",
        cell: ({ depth, func }) => {
          const style = `margin-left: ${(depth - this.#leastDepth) * this.#indent}px`;
          return [html("span", { class: "twisty", style }), ...functionLabel(func)];
        },
      },
      { name: "module", title: "Module", cell: ({ func }) => baseName(func.module) },
    ];
    this.table.show(columns, rows, cursor ? rows.indexOf(cursor) : -1);
  }

  /**
   * Indents the rows in sight from the shallowest of them, so that any depth fits.
   * @param {Call[]} calls
   */
  #fitIndents(calls) {
    const depths = calls.map(({ depth }) => depth);
    this.#leastDepth = Math.min(...depths);
    const levels = Math.max(...depths) - this.#leastDepth;
    this.#indent = Math.min((INDENT_SHARE * this.element.clientWidth) / levels, INDENT);
  }

  /** @param {Call} call */
  #sorted(call) {
    return [...this.view.tree.children(call)].sort(heaviestFirst);
  }

  #listRows() {
    const { tree, whole } = this.view;
    const rows = [];
    this.#open = new Set();
    /** @type {[Call, Opening | undefined][]} */
    const waiting = [[tree.root, { ...this.#openings, open: true }]];
    for (let next; (next = waiting.pop());) {
      const [call, opening] = next;
      if (call.parent) rows.push(call);
      const mayOpen = !tree.inverted && call.total >= OPEN_SHARE * whole && call.depth < OPEN_DEPTH;
      if (!(opening?.open ?? mayOpen)) continue;
      const children = this.#sorted(call);
      if (children.length === 0) continue;
      this.#open.add(call);
      for (const child of children.reverse()) {
        waiting.push([child, opening?.children.get(child.func.id)]);
      }
    }
    return rows;
  }

  /**
   * @param {Opening} opening
   * @param {number} id
   * @returns {Opening}
   */
  #child({ children }, id) {
    const child = children.get(id) ?? { children: new Map() };
    children.set(id, child);
    return child;
  }

  /**
   * @param {Call} call
   * @param {boolean} open
   */
  #setOpen(call, open) {
    pathTo(call).reduce((opening, { id }) => this.#child(opening, id), this.#openings).open = open;
    this.#changes++;
    this.render();
  }
}
