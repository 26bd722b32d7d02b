// A table of any length. Only the rows in sight are elements.
/** @import { Attributes, Child } from "../parts/dom.js" */
import { button, html, onKeys, reveal, setAttributes, setChildren } from "../parts/dom.js";

const TABLE_ROW = 24; // Pixels.

/**
 * @template Row
 * @typedef {object} Column
 * @property {string} name Its class, and its name in the address.
 * @property {string} title
 * @property {(row: Row) => Child | Child[]} cell
 * @property {(row: Row) => number | string} [key] Numbers sort downwards at first, text upwards.
 */

/**
 * @template Row
 * @typedef {object} TableOwner
 * @property {(row: Row) => void} select
 * @property {(row: Row) => void} open For Enter or a double click.
 * @property {(row: Row) => Attributes} [attributes]
 * @property {(rows: Row[]) => void} [prepare] Hears which rows are about to be drawn.
 * @property {(row: Row) => boolean} [skips] True for a heading.
 * @property {(sort: string) => void} [sort]
 */

/**
 * The column that `sort` names, or else the first with a key, and whether its order is reversed.
 * @template Row
 * @param {Column<Row>[]} columns
 * @param {string} sort
 */
function sortingOf(columns, sort) {
  const named = columns.find(({ name, key }) => key && name === sort.replace(/^-/, ""));
  return { column: named ?? columns.find(({ key }) => key), reversed: !!named && sort[0] === "-" };
}

/**
 * @template Row
 * @param {Row[]} rows
 * @param {Column<Row>[]} columns
 * @param {string} sort
 */
export function sortRows(rows, columns, sort) {
  const { column, reversed } = sortingOf(columns, sort);
  const keyed = rows.map((row) => ({ row, key: column?.key?.(row) ?? 0 }));
  const sign = (typeof keyed[0]?.key === "number") === reversed ? 1 : -1;
  keyed.sort(({ key: left }, { key: right }) => (left < right ? -sign : left > right ? sign : 0));
  return keyed.map(({ row }) => row);
}

/** @template Row */
export class Table {
  #head = html("div", { class: "row head", role: "row" });
  #body = html("div", { class: "body", role: "rowgroup" });
  /** @type {Column<Row>[]} */
  #columns = [];
  /** @type {Row[]} */
  #rows = [];
  #selected = -1;
  /** @type {HTMLElement[]} */
  #elements = [];

  /**
   * @param {Attributes & {id: string}} attributes
   * @param {TableOwner<Row>} owner
   */
  constructor(attributes, owner, rowHeight = TABLE_ROW) {
    this.owner = owner;
    this.rowHeight = rowHeight;
    const element = html("div", { class: "table", role: "grid", tabindex: 0, ...attributes });
    element.style.setProperty("--row", `${rowHeight}px`);
    this.element = setChildren(element, [this.#head, this.#body]);
    element.addEventListener("scroll", () => this.#drawRows());
    new ResizeObserver(() => this.#drawRows()).observe(element);
    this.#body.addEventListener("click", (event) => {
      const row = this.rowAt(event);
      if (row !== undefined) owner[event.detail === 2 ? "open" : "select"](row);
    });
    const page = () => Math.max(Math.floor(element.clientHeight / this.rowHeight) - 2, 1);
    onKeys(element, {
      ArrowUp: () => this.#move(-1),
      ArrowDown: () => this.#move(1),
      PageUp: () => this.#move(-page()),
      PageDown: () => this.#move(page()),
      Home: () => this.#move(-Infinity),
      End: () => this.#move(Infinity),
    });
    element.addEventListener("keydown", ({ key, target }) => {
      const isForRow = key === "Enter" && target === element && this.#selected >= 0;
      if (isForRow) owner.open(this.#rows[this.#selected]);
    });
  }

  /**
   * @param {Column<Row>[]} columns
   * @param {Row[]} rows
   * @param {number} selected An index of `rows`, or -1.
   */
  show(columns, rows, selected, sort = "") {
    const moved = selected >= 0 && selected !== this.#selected;
    [this.#columns, this.#rows, this.#selected] = [columns, rows, selected];
    this.#drawHead(sort);
    this.#body.style.height = `${rows.length * this.rowHeight}px`;
    setAttributes(this.element, { "aria-rowcount": rows.length + 1 });
    // The heading covers a row, so the selected one takes the room of two.
    if (moved)
      reveal(this.element, selected * this.rowHeight, 2 * this.rowHeight, 6 * this.rowHeight);
    this.#drawRows();
  }

  /**
   * @param {MouseEvent} event
   * @returns {Row | undefined}
   */
  rowAt({ clientY }) {
    return this.#rows[
      Math.floor((clientY - this.#body.getBoundingClientRect().top) / this.rowHeight)
    ];
  }

  /**
   * Selects the next row that passes a test, going round at the ends.
   * @param {number} step 1 or -1.
   * @param {(row: Row) => boolean} test
   */
  selectNext(step, test = () => true) {
    const { length } = this.#rows;
    const from = this.#selected < 0 && step < 0 ? 0 : this.#selected;
    for (let distance = 1; distance <= length; distance++) {
      const row = this.#rows[(from + step * distance + length) % length];
      if (test(row)) return this.owner.select(row);
    }
  }

  /** @param {number} distance */
  #move(distance) {
    const index = Math.min(Math.max(this.#selected + distance, 0), this.#rows.length - 1);
    if (index < 0) return;
    const isBack = index === this.#rows.length - 1 || (distance < 0 && index > 0);
    const past = this.owner.skips?.(this.#rows[index]) ? (isBack ? -1 : 1) : 0;
    this.owner.select(this.#rows[index + past]);
  }

  /** @param {string} sort */
  #drawHead(sort) {
    const { column: sorted, reversed } = sortingOf(this.#columns, sort);
    const hadFocus = this.#head.contains(document.activeElement);
    const cells = this.#columns.map((column) => {
      const { name, title, key } = column;
      const isText = this.#rows.length > 0 && typeof key?.(this.#rows[0]) === "string";
      const order = column !== sorted ? null : isText === reversed ? "descending" : "ascending";
      const sortBy = () => this.owner.sort?.(column === sorted && !reversed ? `-${name}` : name);
      const attributes = { class: name, role: "columnheader", "aria-sort": order };
      return html("div", attributes, key ? button({}, sortBy, title) : title);
    });
    setChildren(this.#head, cells);
    if (hadFocus) this.#head.querySelector(/** @type {"button"} */ ("[aria-sort] button"))?.focus();
  }

  /** The rows' elements are used again, so that both clicks of a double click go to one. */
  #drawRows() {
    const { scrollTop, clientHeight, id } = this.element;
    const first = Math.max(Math.floor(scrollTop / this.rowHeight) - 1, 0);
    const rows = this.#rows.slice(first, first + Math.ceil(clientHeight / this.rowHeight) + 2);
    this.owner.prepare?.(rows);
    for (const unused of this.#elements.splice(rows.length)) unused.remove();
    for (const [i, row] of rows.entries()) {
      const element = (this.#elements[i] ??= this.#body.appendChild(html("div")));
      const isSelected = first + i === this.#selected;
      setAttributes(element, {
        class: "row",
        role: "row",
        id: isSelected ? `${id}-selected` : null,
        style: `top: ${(first + i) * this.rowHeight}px`,
        "aria-rowindex": first + i + 2,
        "aria-selected": isSelected,
        ...this.owner.attributes?.(row),
      });
      const cells = this.#columns.map(({ name, cell }) =>
        html("div", { class: name, role: "gridcell" }, ...[cell(row)].flat()),
      );
      setChildren(element, cells);
    }
    const active = this.#selected < 0 ? null : `${id}-selected`;
    setAttributes(this.element, { "aria-activedescendant": active });
  }
}
