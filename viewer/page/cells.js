// The columns that the page's tables share.
/** @import { Change } from "../model/change.js" */
/** @import { Func } from "../model/types.js" */
/** @import { View } from "../model/view.js" */
/** @import { Column } from "./table.js" */
import { abridge, fit } from "../model/names.js";
import { html, swatch } from "../parts/dom.js";
import { formatGrowth, formatNumber, formatRatio, formatShare } from "../parts/figures.js";

const LONGEST_WHOLE_NAME = 60;

/**
 * A function's colour and name. A long name is shortened, and its title has all of it.
 * @param {Func} func
 * @param {number} [columns] How many there is room for, if that is known.
 */
export function functionLabel({ name, colour }, columns) {
  const shown = columns
    ? fit(name, columns)
    : name.length > LONGEST_WHOLE_NAME
      ? abridge(name)
      : name;
  return [swatch(colour), html("span", { class: "label", title: name }, shown)];
}

/**
 * A share, over a bar of that length.
 * @param {number} weight
 * @param {number} whole
 * @param {number} full The weight that fills the bar.
 */
export function shareBar(weight, whole, full = whole, decimals = 1) {
  const style = `--share: ${full > 0 ? (100 * weight) / full : 0}%`;
  return html(
    "span",
    { class: "share", style },
    weight > 0 && formatShare(weight, whole, decimals),
  );
}

/**
 * @template Row
 * @param {View} view
 * @param {string} title
 * @param {(row: Row) => number} weigh
 * @returns {Column<Row>}
 */
export function weightColumn(view, title, weigh) {
  /** @param {number} weight */
  const cell = (weight) => [
    html("span", { class: "amount" }, weight > 0 && formatNumber(weight, view.unit)),
    shareBar(weight, view.whole),
  ];
  return { name: title.toLowerCase(), title, cell: (row) => cell(weigh(row)), key: weigh };
}

/**
 * A growth, in colour only if it is beyond the sampling error.
 * @param {View} view
 * @param {Change} change
 */
export function growthLabel(view, { growth, real }) {
  const tone = !real ? "noise" : growth > 0 ? "more" : "less";
  return html("span", { class: `growth ${tone}` }, formatGrowth(growth, view.unit));
}

/**
 * The columns of a comparison. Changes within the sampling error sort after the others.
 * @template Row
 * @param {View} view
 * @param {string} title
 * @param {(row: Row) => Change | null} changeOfRow
 * @returns {Column<Row>[]}
 */
export function changeColumns(view, title, changeOfRow) {
  const NOISE_SCALE = 2 ** -64;
  const change = /** @type {(row: Row) => Change} */ (changeOfRow);
  const name = title.toLowerCase();
  /** @type {(part: "before" | "after", title: string) => Column<Row>} */
  const side = (part, heading) => ({
    name: `${name}-${part}`,
    title: heading,
    cell: (row) => formatNumber(change(row)[part], view.unit),
    key: (row) => change(row)[part],
  });
  /** @param {Change} one */
  const cell = (one) => [
    growthLabel(view, one),
    html("span", { class: "error" }, `± ${formatNumber(one.error, view.unit)}`),
    html("span", { class: "ratio" }, one.real && formatRatio(one)),
  ];
  return [
    {
      name: `${name}-change`,
      title: `${title} change`,
      cell: (row) => cell(change(row)),
      key: (row) => Math.abs(change(row).growth) * (change(row).real ? 1 : NOISE_SCALE),
    },
    side("before", "Before"),
    side("after", "After"),
  ];
}
