// The tables of functions and of modules.
/** @import { Totals } from "../model/totals.js" */
/** @import { Func } from "../model/types.js" */
/** @import { View } from "../model/view.js" */
/** @import { Session } from "../parts/session.js" */
/** @import { Column } from "./table.js" */
import { baseName } from "../model/profile.js";
import { totalsBy } from "../model/totals.js";
import { Memo } from "../model/view.js";
import { html } from "../parts/dom.js";
import { changeColumns, functionLabel, weightColumn } from "./cells.js";
import { Table, sortRows } from "./table.js";

/**
 * @param {View} view
 * @param {(weight: number) => Totals} totals
 * @returns {Column<{id: number}>[]}
 */
function figureColumns(view, totals) {
  if (!view.comparison) {
    const { self, total } = totals(view.state.weight);
    return [
      weightColumn(view, "Self", ({ id }) => self[id]),
      weightColumn(view, "Total", ({ id }) => total[id]),
    ];
  }
  const both = [totals(0), totals(1)];
  /** @type {(title: string, part: keyof Totals) => Column<{id: number}>[]} */
  const changes = (title, part) =>
    changeColumns(view, title, ({ id }) => view.change((weight) => both[weight][part][id]));
  return [...changes("Self", "self"), changes("Total", "total")[0]];
}

/**
 * Tests whether a function or a module has any weight.
 * @param {View} view
 * @param {(weight: number) => Totals} totals
 * @returns {(row: {id: number}) => boolean}
 */
function hasWeight(view, totals) {
  const shown = (view.comparison ? [0, 1] : [view.state.weight]).map(totals);
  return ({ id }) => shown.some(({ total }) => total[id] > 0);
}

/** A search leaves only the functions that match. */
export class FunctionList {
  #memo = new Memo();

  /** @param {Session} session */
  constructor(session) {
    this.view = session.view;
    /** @type {Table<Func>} */
    this.table = new Table(
      { id: "functions", "aria-label": "Functions" },
      {
        select: (selected) => session.adjust({ selected, path: [] }),
        open: (selected) => this.view.comparison ?? session.go({ selected, path: [], tab: "code" }),
        sort: (sort) => session.adjust({ sort }),
      },
    );
    this.element = this.table.element;
  }

  render() {
    const { view } = this;
    const { matches, state } = view;
    /** @param {number} weight */
    const totals = (weight) => view.functionTotals(weight);
    /** @type {Column<Func>[]} */
    const columns = [
      ...figureColumns(view, totals),
      {
        name: "function",
        title: "Function",
        cell: (func) => functionLabel(func),
        key: ({ name }) => name,
      },
      {
        name: "module",
        title: "Module",
        cell: ({ module }) => baseName(module),
        key: ({ module }) => baseName(module),
      },
    ];
    const rows = this.#memo.get("rows", [totals(state.weight), matches, state.sort], () => {
      const listed = view.profile.functions
        .filter(({ id, kind }) => kind !== "thread" && (!matches || matches.marked[id]))
        .filter(hasWeight(view, totals));
      return sortRows(sortRows(listed, columns, "total"), columns, state.sort);
    });
    this.table.show(columns, rows, state.selected ? rows.indexOf(state.selected) : -1, state.sort);
  }

  /** @param {1 | -1} step */
  next(step) {
    this.table.selectNext(step);
  }
}

/** @typedef {{id: number, path: string}} ModuleRow */

export class ModuleList {
  #memo = new Memo();
  #selected = -1;

  /** @param {Session} session */
  constructor(session) {
    this.view = session.view;
    // A frame that is no function, such as "[blocked]", has a row of its own, so that self adds up.
    /** @type {Map<string, number>} */
    const ids = new Map([["", 0]]);
    this.keys = Int32Array.from(session.profile.functions, ({ module, name, kind }) => {
      const path = kind === "thread" ? "" : module || name;
      return ids.get(path) ?? ids.set(path, ids.size).size - 1;
    });
    /** @type {ModuleRow[]} */
    this.modules = [...ids].map(([path, id]) => ({ id, path }));
    /** @type {Table<ModuleRow>} */
    this.table = new Table(
      { id: "modules", "aria-label": "Modules" },
      {
        select: ({ id }) => {
          this.#selected = id;
          this.render();
        },
        open: ({ path }) => session.go({ tab: "functions", search: path }),
        sort: (sort) => session.adjust({ sort }),
      },
    );
    this.element = this.table.element;
  }

  render() {
    const { view, keys, modules } = this;
    /** @param {number} weight */
    const totals = (weight) => {
      const measure = view.measure(weight);
      return this.#memo.get(`${weight}`, [measure], () => totalsBy(measure, keys, modules.length));
    };
    /** @type {Column<ModuleRow>[]} */
    const columns = [
      ...figureColumns(view, totals),
      {
        name: "function",
        title: "Module",
        cell: ({ path }) => [
          html("span", { class: "label whole" }, baseName(path)),
          path !== baseName(path) && html("span", { class: "label path", title: path }, path),
        ],
        key: ({ path }) => baseName(path),
      },
    ];
    const { sort } = view.state;
    const rows = sortRows(modules.slice(1).filter(hasWeight(view, totals)), columns, sort);
    const selected = rows.findIndex(({ id }) => id === this.#selected);
    this.table.show(columns, rows, selected, sort);
  }

  /** @param {1 | -1} step */
  next(step) {
    const marked = this.view.matches?.marked;
    this.table.selectNext(step, ({ id }) => this.keys.some((key, i) => key === id && marked?.[i]));
  }
}
