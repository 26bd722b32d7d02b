// What is said of a function or a node, in a tooltip and beside a selection.
/** @import { Call } from "../model/trees.js" */
/** @import { Func } from "../model/types.js" */
/** @import { View } from "../model/view.js" */
import { baseName } from "../model/profile.js";
import { counted, formatAmount, formatChange, formatShare } from "./figures.js";

/** @type {Record<string, string>} */
const KIND_MEANINGS = {
  thread: "A thread",
  "cut short": "The outer frames of these stacks are missing",
  blocked: "Waiting for something other than a CPU",
  runnable: "Waiting for a CPU",
  "not sampled": "CPU time that no sample stands for",
};

/**
 * Where a function is, or what a frame that is no function means.
 * @param {Func} func
 */
export function placeOf({ id, kind, module }) {
  if (id === 0) return "";
  return KIND_MEANINGS[kind] ?? baseName(module) + (kind === "inlined" ? ", inlined" : "");
}

/**
 * @param {View} view
 * @param {number} weight
 */
export const amountAndShare = (view, weight) =>
  `${formatAmount(weight, view.unit)} (${formatShare(weight, view.whole)})`;

/**
 * The lines that follow a node's name.
 * @param {View} view
 * @param {Call} call
 */
export function describeCall(view, call) {
  const hasOwn = call.self > 0 && !view.state.inverted;
  const own = hasOwn ? `, self ${formatShare(call.self, view.whole)}` : "";
  const change = view.callChange(call);
  const lines = [placeOf(call.func), amountAndShare(view, call.total) + own];
  return [...lines, change ? formatChange(change, view.unit) : ""].filter(Boolean);
}

/**
 * @param {View} view
 * @param {Call[]} crowd
 * @returns {[string, string[]]}
 */
export function describeCrowd(view, crowd) {
  const weight = crowd.reduce((sum, call) => sum + call.total, 0);
  return [
    `${counted(crowd.length, "frame")} too narrow to draw`,
    [amountAndShare(view, weight), "Click to zoom to the widest"],
  ];
}
