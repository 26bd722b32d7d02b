// The selected function's source and instructions, side by side, with their shares.
/** @import { Func, Listing } from "../model/types.js" */
/** @import { Session } from "../parts/session.js" */
/** @import { CodeRow } from "./code_rows.js" */
import { Places } from "../model/places.js";
import { Memo } from "../model/view.js";
import { button, html, setChildren } from "../parts/dom.js";
import { formatAmount } from "../parts/figures.js";
import { functionLabel, shareBar } from "./cells.js";
import { codeColumns, instructionRows, sourceRows } from "./code_rows.js";
import { Table } from "./table.js";

const CODE_ROW = 20; // Pixels.

/** @param {Float64Array} weights */
const heaviestOf = (weights) =>
  weights.reduce((best, weight, i) => (weight > weights[best] ? i : best), 0);

/**
 * @param {string} id
 * @param {string} title
 * @param {(index: number) => void} pick
 * @param {(index: number) => boolean} isRelated
 * @returns {Table<CodeRow>}
 */
function codeTable(id, title, pick, isRelated) {
  const select = (/** @type {CodeRow} */ { index }) => index >= 0 && pick(index);
  return new Table(
    { id, "aria-label": title },
    {
      select,
      open: select,
      skips: ({ index }) => index < 0,
      attributes: ({ index }) => ({
        class: index < 0 ? "row file" : isRelated(index) ? "row related" : "row",
      }),
    },
    CODE_ROW,
  );
}

export class Code {
  #memo = new Memo();
  #caption = html("div", { class: "caption" });
  #choices = html("div", { class: "list choices" });
  #line = -1;
  #instruction = -1;
  #showsInstructions = true;
  /** @type {Listing | undefined} */
  #listing;
  #source = codeTable(
    "source",
    "Source",
    (line) => this.#pickLine(line),
    (line) => this.#isOnLine(this.#instruction, line),
  );
  #instructions = codeTable(
    "instructions",
    "Instructions",
    (instruction) => this.#pickInstruction(instruction),
    (instruction) => this.#isOnLine(instruction, this.#line),
  );
  #panes = html("div", { class: "panes" }, this.#source.element, this.#instructions.element);
  element = html("div", { id: "code", tabindex: -1 }, this.#caption, this.#choices, this.#panes);

  /** @param {Session} session */
  constructor(session) {
    this.session = session;
    this.view = session.view;
    this.places = new Places(session.profile);
  }

  /**
   * @param {number} instruction
   * @param {number} line
   */
  #isOnLine(instruction, line) {
    return this.#listing?.instructions[instruction]?.includes(line, 2) ?? false;
  }

  /** @param {Listing} listing */
  #weights(listing) {
    const rows = this.view.rowWeights();
    const { shape } = this.view;
    return this.#memo.get("weights", [listing, rows, shape], () =>
      this.places.weigh(listing, rows, shape.rowStacks),
    );
  }

  render() {
    const { selected } = this.view.state;
    const listing = this.places.listingOf(selected);
    const isNew = listing !== this.#listing;
    this.#listing = listing;
    this.#choices.hidden = Boolean(listing);
    this.#panes.hidden = !listing;
    if (!listing || !selected) return this.#offerChoices();

    const { lines, instructions, whole } = this.#weights(listing);
    this.#source.element.hidden = listing.lines.length === 0;
    this.#instructions.element.hidden = listing.lines.length > 0 && !this.#showsInstructions;
    this.#describe(selected, listing, whole);
    if (isNew) return this.#pickLine(listing.lines.length > 0 ? heaviestOf(lines.total) : -1);
    const [source, code] = this.#memo.get("rows", [listing], () => [
      sourceRows(listing),
      instructionRows(listing),
    ]);
    /** @type {(rows: CodeRow[], wanted: number) => number} */
    const find = (rows, wanted) => rows.findIndex(({ index }) => index >= 0 && index === wanted);
    const sourceColumns = codeColumns(["Line", "Source"], lines, whole);
    this.#source.show(sourceColumns, source, find(source, this.#line));
    const columns = codeColumns(["Address", "Instruction"], instructions, whole);
    this.#instructions.show(columns, code, find(code, this.#instruction));
  }

  /**
   * @param {Func} func
   * @param {Listing} listing
   * @param {number} whole
   */
  #describe(func, { lines, sourceProblem, codeProblem }, whole) {
    /** @type {(label: string, action: () => void) => HTMLElement} */
    const link = (label, action) =>
      button(
        { class: "link" },
        () => {
          action();
          this.element.focus();
        },
        label,
      );
    const toggle = () => {
      this.#showsInstructions = !this.#showsInstructions;
      this.render();
    };
    setChildren(this.#caption, [
      html("b", { class: "function" }, ...functionLabel(func)),
      html("span", { class: "hint" }, `Shares of its ${formatAmount(whole, this.view.unit)}`),
      link("Next hottest", () => this.#pickNextHottest()),
      lines.length > 0 && link(`${this.#showsInstructions ? "Hide" : "Show"} instructions`, toggle),
      link("Other functions", () => this.session.go({ selected: null, path: [] })),
      sourceProblem && html("p", { class: "hint" }, `Source: ${sourceProblem}`),
      codeProblem && html("p", { class: "hint" }, `Instructions: ${codeProblem}`),
    ]);
  }

  #offerChoices() {
    const { profile, state, whole } = this.view;
    const { self, total } = this.view.functionTotals();
    /** @param {number[]} ids */
    const heaviest = (ids) => ids.reduce((best, id) => (total[id] > total[best] ? id : best), 0);
    const offered = this.places.listings
      .map(({ functions }) => profile.functions[heaviest(functions)])
      .filter(({ id }) => id > 0)
      .sort((left, right) => self[right.id] - self[left.id] || total[right.id] - total[left.id]);
    const lack = state.selected ? "The page does not have the selected function's code. " : "";
    const offer = offered.length > 0 ? "Choose one of the hottest functions." : "";
    setChildren(this.#caption, [lack + offer || "The page has no function's code."]);
    const choices = offered.map((selected) => {
      const choose = () => {
        this.element.focus();
        this.session.go({ selected, path: [] });
      };
      const shares = [self, total].map((weights) => shareBar(weights[selected.id], whole));
      return button({}, choose, ...shares, ...functionLabel(selected));
    });
    const titles = ["Self", "Total"].map((title) => html("span", { class: "share" }, title));
    const heading = choices.length > 0 && html("div", { class: "heading" }, ...titles);
    setChildren(this.#choices, [heading, ...choices]);
  }

  /**
   * Selects a line, and its heaviest instruction. With -1, that is the heaviest of all.
   * @param {number} line
   */
  #pickLine(line) {
    if (!this.#listing) return;
    const { total } = this.#weights(this.#listing).instructions;
    const weights = total.map((weight, i) => (line < 0 || this.#isOnLine(i, line) ? weight : -1));
    const heaviest = heaviestOf(weights);
    [this.#line, this.#instruction] = [line, weights[heaviest] >= 0 ? heaviest : -1];
    this.render();
  }

  /** Goes round the lines that have weight, or the instructions if there are no lines. */
  #pickNextHottest() {
    if (!this.#listing) return;
    const hasLines = this.#listing.lines.length > 0;
    const { total } = this.#weights(this.#listing)[hasLines ? "lines" : "instructions"];
    const order = [...total.keys()].filter((i) => total[i] > 0).sort((a, b) => total[b] - total[a]);
    if (order.length === 0) return;
    const next =
      order[(order.indexOf(hasLines ? this.#line : this.#instruction) + 1) % order.length];
    if (hasLines) this.#pickLine(next);
    else this.#pickInstruction(next);
  }

  /** @param {number} instruction */
  #pickInstruction(instruction) {
    this.#instruction = instruction;
    this.#line = this.#listing?.instructions[instruction][2] ?? -1;
    this.render();
  }

  /**
   * Shows the next matching function whose code the page has.
   * @param {1 | -1} step
   */
  next(step) {
    const { matches, profile } = this.view;
    const found = this.places.listings.filter(({ functions }) => matches?.marked[functions[0]]);
    const at = this.#listing ? found.indexOf(this.#listing) : -1;
    const id = found.at((at + step) % found.length)?.functions[0];
    if (id) this.session.adjust({ selected: profile.functions[id], path: [] });
  }
}
