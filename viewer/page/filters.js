// The line that says what is left out, with a way to undo each part.
/** @import { State } from "../model/types.js" */
/** @import { Session } from "../parts/session.js" */
import { MICROSECONDS } from "../model/address.js";
import { fit } from "../model/names.js";
import { Memo } from "../model/view.js";
import { button, html, setChildren } from "../parts/dom.js";
import { counted, formatAmount, formatShare } from "../parts/figures.js";
import { formatRange } from "./ruler.js";

const CHIP_COLUMNS = 36;
const STEP_LABELS = { focus: "Focus on", hide: "Hiding", drop: "Dropping" };

/**
 * What each filter is called, and the change that ends it.
 * @param {Session} session
 * @returns {[label: string, undo: Partial<State>, detail?: string][]}
 */
function activeFilters({ state: { range, threads, steps }, profile }) {
  /** @type {[string, Partial<State>, string?][]} */
  const filters = steps.map((step) => [
    `${STEP_LABELS[step.verb]} ${fit(step.func.name, CHIP_COLUMNS)}`,
    { steps: steps.filter((other) => other !== step), zoom: [], path: [] },
  ]);
  if (threads.length > 0) {
    const { name, tid } = profile.threads[threads[0]];
    const label = threads.length > 1 ? counted(threads.length, "thread") : `${name} ${tid}`;
    filters.unshift([label, { threads: [] }]);
  }
  if (range) {
    const own = range.map((time) => (((profile.data.start ?? 0) + time) / MICROSECONDS).toFixed(6));
    filters.unshift([formatRange(range), { range: null }, `In the recording's seconds: ${own}\n`]);
  }
  return filters;
}

/**
 * @param {Session} session
 * @param {() => void} leave Takes the keyboard's focus from a button that is about to go.
 */
export function filterLine(session, leave) {
  const { view } = session;
  const element = html("div", { id: "filters", role: "group", "aria-label": "Filters" });
  const memo = new Memo();
  const draw = () => {
    const chips = activeFilters(session).map(([label, change, detail = ""]) => {
      const undo = () => {
        leave();
        session.go(change);
      };
      return button(
        { class: "chip", title: `${detail}Click to remove this filter` },
        undo,
        html("span", {}, label),
      );
    });
    const part =
      chips.length > 0 ? `, ${formatShare(view.whole, view.unfiltered)} of the profile` : "";
    const shown = `${formatAmount(view.whole, view.unit)}${part}`;
    setChildren(element, [html("span", { id: "shown", role: "status" }, shown), ...chips]);
  };
  session.watch(() => memo.get("line", [view.measure()], draw));
  return element;
}
