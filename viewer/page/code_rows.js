// The rows and columns of a function's source and of its instructions.
/** @import { CodeWeights } from "../model/places.js" */
/** @import { Listing } from "../model/types.js" */
/** @import { Column } from "./table.js" */
import { baseName } from "../model/profile.js";
import { html } from "../parts/dom.js";
import { counted } from "../parts/figures.js";
import { shareBar } from "./cells.js";

/**
 * A line or an instruction, or with `index` -1 a heading.
 * @typedef {{index: number, label: string, text: string, title: string}} CodeRow
 */

/** @type {(text: string, title?: string) => CodeRow} */
const headingRow = (text, title = text) => ({ index: -1, label: "", text, title });

/** @param {Listing} listing */
function filesOfLines({ lines }) {
  let last = "";
  return lines.map(([, , file]) => (last = file ?? last));
}

/**
 * @param {Listing} listing
 * @returns {CodeRow[]}
 */
export function sourceRows({ lines }) {
  return lines.flatMap(([number, text, file], index) => {
    const row = { index, label: `${number}`, text, title: text.trim() };
    if (file !== undefined) return [headingRow(baseName(file), file), row];
    return number === lines[index - 1][0] + 1 ? [row] : [headingRow("⋯"), row];
  });
}

/**
 * @param {Listing} listing
 * @returns {CodeRow[]}
 */
export function instructionRows(listing) {
  const files = filesOfLines(listing);
  const gaps = new Map(listing.gaps);
  /** @param {number} index */
  const gapBefore = (index) => {
    const count = gaps.get(index);
    return count ? [headingRow(`⋯ ${counted(count, "instruction")} without samples`)] : [];
  };
  const rows = listing.instructions.flatMap(([label, text, ...lines], index) => {
    const places = lines.map((line) => `${baseName(files[line])}:${listing.lines[line][0]}`);
    return [...gapBefore(index), { index, label, text, title: [text, ...places].join("\n") }];
  });
  return [...rows, ...gapBefore(listing.instructions.length)];
}

/**
 * The total is left out where it would only repeat the self.
 * @param {[label: string, text: string]} titles
 * @param {CodeWeights} weights
 * @param {number} whole
 * @returns {Column<CodeRow>[]}
 */
export function codeColumns([labelTitle, textTitle], { self, total }, whole) {
  /** @type {(title: string, weights: Float64Array) => Column<CodeRow>} */
  const shares = (title, weights) => ({
    name: "weight",
    title,
    cell: ({ index }) => index >= 0 && shareBar(weights[index], whole),
  });
  return [
    shares("Self", self),
    ...(total.some((weight, i) => weight !== self[i]) ? [shares("Total", total)] : []),
    { name: labelTitle.toLowerCase(), title: labelTitle, cell: ({ label }) => label },
    {
      name: "text",
      title: textTitle,
      cell: ({ text, title }) => html("span", { class: "label", title }, text),
    },
  ];
}
