// Where a flame graph's boxes go.
/** @import { Call, Tree } from "../model/trees.js" */

const NARROWEST_BOX = 1.5;
const NARROWEST_CROWD = 0.5;

/**
 * @typedef {object} Box
 * @property {Call} call For a crowd, its heaviest member.
 * @property {number} x
 * @property {number} width
 * @property {Call[] | null} crowd Neighbours that are each too narrow for a box. Without them, the
 *   gap above their caller would look like time of its own.
 * @property {boolean} last Whether none of its children has a box of its own.
 */

/**
 * Returns the boxes of each row, from the left. `zoomed` and its ancestors take the whole width.
 * @param {Tree} tree
 * @param {Call} zoomed
 * @param {number} width
 */
export function layOut(tree, zoomed, width) {
  /** @type {Box[][]} */
  const rows = [];
  if (zoomed.total === 0) return rows;
  for (let /** @type {Call | null} */ call = zoomed; call; call = call.parent) {
    rows[call.depth] = [{ call, x: 0, width, crowd: null, last: false }];
  }
  const scale = width / zoomed.total;
  for (let depth = zoomed.depth; depth < rows.length; depth++) {
    /** @type {Box[]} */
    const row = [];
    for (const box of rows[depth]) if (!box.crowd) addChildren(row, box, tree, scale);
    if (row.length > 0) rows.push(row);
  }
  return rows;
}

/**
 * @param {Box[]} row
 * @param {Box} parent
 * @param {Tree} tree
 * @param {number} scale
 */
function addChildren(row, parent, tree, scale) {
  let { x } = parent;
  /** @type {Box | null} */
  let narrow = null;
  parent.last = true;
  for (const call of tree.children(parent.call)) {
    const width = call.total * scale;
    if (width >= NARROWEST_BOX) {
      row.push({ call, x, width, crowd: null, last: true });
      parent.last = false;
      narrow = null;
    } else {
      narrow ??= { call, x, width: 0, crowd: [], last: true };
      narrow.crowd?.push(call);
      narrow.width += width;
      if (call.total > narrow.call.total) narrow.call = call;
      if (narrow.width >= NARROWEST_CROWD && row.at(-1) !== narrow) row.push(narrow);
    }
    x += width;
  }
}

/**
 * The row to show first: that of a box with much weight of its own, or else the row by which half
 * of the stacks have ended.
 * @param {Box[][]} rows
 */
export function hotRow(rows) {
  const NOTABLE_SHARE = 0.1;
  const { width, call: root } = rows[0][0];
  let hottest = root;
  for (const row of rows) {
    for (const { call } of row) if (call.self > hottest.self) hottest = call;
  }
  if (hottest.self >= NOTABLE_SHARE * root.total) return hottest.depth;
  /** @param {Box[]} row */
  const covered = (row) => row.reduce((sum, box) => sum + box.width, 0);
  return rows.findLastIndex((row) => covered(row) >= width / 2);
}
