// The selected function's source and instructions, side by side, with their shares.
/** @import { Listing } from "../model/types.js" */
/** @import { Session } from "../parts/session.js" */
/** @import { Column } from "./table.js" */
import { Places } from "../model/places.js";
import { baseName } from "../model/profile.js";
import { Memo } from "../model/view.js";
import { button, html, setChildren } from "../parts/dom.js";
import { formatAmount } from "../parts/figures.js";
import { functionLabel, shareBar } from "./cells.js";
import { Table } from "./table.js";

/** @param {Float64Array} weights */
const heaviestOf = (weights) =>
  weights.reduce((best, weight, i) => (weight > weights[best] ? i : best), 0);

/**
 * A row of the source: a line, or with `line` -1 the heading of a run of lines.
 * @typedef {{line: number, heading?: string}} SourceRow
 */

/**
 * @param {Listing} listing
 * @returns {SourceRow[]}
 */
function sourceRows({ lines, files }) {
  return lines.flatMap(([file, number], line) => {
    const [lastFile, lastNumber] = lines[line - 1] ?? [];
    if (file === lastFile && number === lastNumber + 1) return [{ line }];
    return [{ line: -1, heading: file === lastFile ? "⋯" : files[file] }, { line }];
  });
}

export class Code {
  #memo = new Memo();
  #caption = html("div", { class: "caption" });
  #choices = html("div", { class: "list choices" });
  #line = -1;
  #instruction = -1;
  /** @type {Listing | undefined} */
  #listing;

  /** @param {Session} session */
  constructor(session) {
    this.session = session;
    this.view = session.view;
    this.places = new Places(session.profile);
    const pickLine = (/** @type {SourceRow} */ { line }) => line >= 0 && this.#pickLine(line);
    /** @type {Table<SourceRow>} */
    this.source = new Table(
      { id: "source", "aria-label": "Source" },
      {
        select: pickLine,
        open: pickLine,
        skips: ({ line }) => line < 0,
        attributes: ({ line }) => ({ class: line < 0 ? "row file" : "row" }),
      },
    );
    const pick = (/** @type {number} */ instruction) => this.#pickInstruction(instruction);
    /** @type {Table<number>} */
    this.instructions = new Table(
      { id: "instructions", "aria-label": "Instructions" },
      {
        select: pick,
        open: pick,
        attributes: (i) => {
          const isOfLine = this.#line >= 0 && this.#listing?.instructions[i][2] === this.#line;
          return { class: isOfLine ? "row related" : "row" };
        },
      },
    );
    const panes = html("div", { class: "panes" }, this.source.element, this.instructions.element);
    this.element = html("div", { id: "code", tabindex: -1 }, this.#caption, this.#choices, panes);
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
    const listing = this.places.listings.find((one) => one.function === selected?.id);
    const isNew = listing !== this.#listing;
    this.#listing = listing;
    this.#choices.hidden = Boolean(listing);
    this.source.element.hidden = !listing?.lines.length;
    this.instructions.element.hidden = !listing?.instructions.length;
    if (!listing || !selected) return this.#offerChoices();

    const weights = this.#weights(listing);
    if (isNew) {
      this.#instruction = heaviestOf(weights.instructions);
      this.#line = listing.lines.length > 0 ? heaviestOf(weights.lines) : -1;
    }
    const amount = formatAmount(weights.whole, this.view.unit);
    const meaning = `Shares of the ${amount} in its own code. ${listing.problem ?? ""}`;
    setChildren(this.#caption, [
      html("b", { class: "function" }, ...functionLabel(selected)),
      html("span", { class: "hint" }, meaning),
    ]);
    this.#showSource(listing, weights);
    this.#showInstructions(listing, weights);
  }

  /**
   * @param {Listing} listing
   * @param {ReturnType<Places["weigh"]>} weights
   */
  #showSource(listing, { lines, whole }) {
    const rows = this.#memo.get("source", [listing], () => sourceRows(listing));
    /** @type {Column<SourceRow>[]} */
    const columns = [
      {
        name: "weight",
        title: "Self",
        cell: ({ line }) => line >= 0 && shareBar(lines[line], whole),
      },
      {
        name: "number",
        title: "Line",
        cell: ({ line }) => line >= 0 && `${listing.lines[line][1]}`,
      },
      {
        name: "text",
        title: "Source",
        cell: ({ line, heading }) => {
          const text = heading ?? listing.lines[line][2];
          return html("span", { class: "label", title: text.trim() }, text);
        },
      },
    ];
    const selected = this.#line < 0 ? -1 : rows.findIndex(({ line }) => line === this.#line);
    this.source.show(columns, rows, selected);
  }

  /**
   * @param {Listing} listing
   * @param {ReturnType<Places["weigh"]>} weights
   */
  #showInstructions({ instructions, lines, files }, weights) {
    /** @type {Column<number>[]} */
    const columns = [
      {
        name: "weight",
        title: "Self",
        cell: (i) => shareBar(weights.instructions[i], weights.whole),
      },
      { name: "address", title: "Address", cell: (i) => instructions[i][0] },
      {
        name: "text",
        title: "Instruction",
        cell: (i) => {
          const [, text, line] = instructions[i];
          const where = line < 0 ? "" : `\n${baseName(files[lines[line][0]])}:${lines[line][1]}`;
          return html("span", { class: "label", title: text + where }, text);
        },
      },
    ];
    this.instructions.show(columns, [...instructions.keys()], this.#instruction);
  }

  #offerChoices() {
    const { profile, state, whole } = this.view;
    const { self } = this.view.functionTotals();
    const offered = this.places.listings
      .map((listing) => profile.functions[listing.function])
      .sort((left, right) => self[right.id] - self[left.id]);
    const lack = state.selected ? "The page does not have this function's code. " : "";
    const offer = offered.length > 0 ? "Choose one of the hottest functions." : "";
    setChildren(this.#caption, [lack + offer || "The page has no function's code."]);
    const choices = offered.map((selected) => {
      const choose = () => this.session.go({ selected, path: [] });
      return button({}, choose, shareBar(self[selected.id], whole), ...functionLabel(selected));
    });
    setChildren(this.#choices, choices);
  }

  /**
   * Selects a line, and its heaviest instruction.
   * @param {number} line
   */
  #pickLine(line) {
    const listing = this.#listing;
    if (!listing) return;
    const isOfLine = (/** @type {number} */ i) => listing.instructions[i]?.[2] === line;
    const weights = this.#weights(listing).instructions.map((one, i) => (isOfLine(i) ? one : -1));
    const heaviest = heaviestOf(weights);
    [this.#line, this.#instruction] = [line, isOfLine(heaviest) ? heaviest : -1];
    this.render();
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
    const found = this.places.listings.filter((one) => matches?.marked[one.function]);
    const at = this.#listing ? found.indexOf(this.#listing) : -1;
    const listing = found.at((at + step) % found.length);
    if (listing) this.session.adjust({ selected: profile.functions[listing.function], path: [] });
  }
}
