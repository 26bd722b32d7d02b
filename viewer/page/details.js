// The panel at the side: the selected function with its callers and callees, or else an overview.
/** @import { Change } from "../model/change.js" */
/** @import { Func, Step } from "../model/types.js" */
/** @import { Child } from "../parts/dom.js" */
/** @import { Session } from "../parts/session.js" */
/** @import { Tooltip } from "../parts/tooltip.js" */
import { neighbours, waiters } from "../model/totals.js";
import { Memo } from "../model/view.js";
import { placeOf } from "../parts/describe.js";
import { button, html, onKeys, setChildren, swatch } from "../parts/dom.js";
import { counted, formatAmount, formatChange, formatShare } from "../parts/figures.js";
import { functionLabel, growthLabel, shareBar } from "./cells.js";

const SHORT_LIST = 8;
const WAIT_KINDS = ["blocked", "runnable"];
// In pixels: what a list's row takes besides the name, and a character of that.
const LIST_FIGURES = 116;
const LIST_CHARACTER = 7.3;

/** @type {[verb: Step["verb"], label: string, help: string][]} */
const STEP_BUTTONS = [
  ["focus", "Focus", "Keep only the stacks with this function, and start them at it"],
  ["hide", "Hide", "Take this function out of the stacks, and give its weight to its callers"],
  ["drop", "Drop", "Leave out the stacks with this function"],
];

/**
 * @param {string} title
 * @param {Child[]} children
 */
const section = (title, ...children) =>
  html("section", { "aria-label": title }, html("h2", {}, title), ...children);

export class Details {
  #memo = new Memo();
  element = html("aside", { id: "details", tabindex: -1, "aria-label": "Details" });

  /**
   * @param {Session} session
   * @param {Tooltip} tooltip
   */
  constructor(session, tooltip) {
    this.session = session;
    this.view = session.view;
    this.tooltip = tooltip;
    for (const [verb] of STEP_BUTTONS) onKeys(window, { [verb[0]]: () => this.#step(verb) });
  }

  render() {
    const { view, element } = this;
    const { selected } = view.state;
    this.#memo.get("shown", [selected, view.measure()], () => {
      const hadFocus = element.contains(document.activeElement);
      setChildren(element, selected ? this.#describe(selected) : this.#overview());
      if (hadFocus) element.focus();
    });
    this.#memo.get("scrolled", [selected], () => (element.scrollTop = 0));
  }

  /** @param {Step["verb"]} verb */
  #step(verb) {
    const { selected: func, steps } = this.session.state;
    if (!func || steps.some((step) => step.verb === verb && step.func === func)) return;
    const selected = verb === "focus" ? func : null;
    this.session.go({ steps: [...steps, { verb, func }], zoom: [], path: [], selected });
  }

  #overview() {
    const { view } = this;
    const { data } = view.profile;
    const notes = data.notes.map((note) => html("p", { class: "note" }, note));
    const lists = view.comparison ? this.#changes() : [this.#kinds(), ...this.#heaviest()];
    const sides = data.weights.map(({ summary }, side) =>
      html("p", { class: "change" }, html("b", {}, side ? "After" : "Before"), summary),
    );
    return [
      ...(view.whole > 0 || view.comparison ? lists : []),
      view.comparison && section("Profiles", ...sides),
      notes.length > 0 && section("Notes", ...notes),
    ];
  }

  /** The functions that run the most, and those that wait the most. */
  #heaviest() {
    const { view } = this;
    const { functions } = view.profile;
    const { self } = view.functionTotals();
    const running = functions
      .filter(({ id, kind }) => self[id] > 0 && !WAIT_KINDS.includes(kind))
      .sort((a, b) => self[b.id] - self[a.id]);
    const waits = new Map(waiters(view.measure(), functions, ({ kind }) => kind === "blocked"));
    const waiting = [...waits.keys()].map((id) => functions[id]);
    /** @type {(title: string, listed: Func[], weigh: (id: number) => number | undefined) => Child} */
    const part = (title, listed, weigh) =>
      listed.length > 0 &&
      section(
        title,
        this.#list(listed, ({ id }) => shareBar(weigh(id) ?? 0, view.whole)),
      );
    return [
      part("Blocked the longest", waiting, (id) => waits.get(id)),
      part("Hottest functions, by self", running, (id) => self[id]),
    ];
  }

  /** The button that leaves out the threads which only wait, if some of them are shown. */
  #idleButton() {
    const { state, profile } = this.view;
    const shown = state.threads.length > 0 ? state.threads : [...profile.threads.keys()];
    const threads = shown.filter((thread) => !profile.threads[thread].idle);
    const count = shown.length - threads.length;
    if (count === 0 || threads.length === 0) return null;
    const title = "They do next to nothing but wait, and each weighs as much as a busy thread";
    const label = `Leave out ${counted(count, "idle thread")}`;
    const element = button({ id: "idle", title }, () => this.session.go({ threads }), label);
    return html("div", { class: "actions" }, element);
  }

  /** The functions whose self has changed by more than the error. */
  #changes() {
    const { view } = this;
    const changes = view.profile.functions.map(
      ({ id }) =>
        /** @type {Change} */ (view.change((weight) => view.functionTotals(weight).self[id])),
    );
    return [1, -1].map((sign) => {
      const changed = view.profile.functions
        .filter(({ id }) => changes[id].real && sign * changes[id].growth > 0)
        .sort((a, b) => sign * (changes[b.id].growth - changes[a.id].growth));
      const rows = this.#list(changed, ({ id }) => growthLabel(view, changes[id]));
      const none = html("p", { class: "hint" }, "None beyond the sampling error");
      return section(sign > 0 ? "Grew most" : "Shrank most", changed.length > 0 ? rows : none);
    });
  }

  /** How the whole divides by the kind of the innermost frame. */
  #kinds() {
    const { self } = this.view.functionTotals();
    const { profile, whole, unit } = this.view;
    /** @type {Map<string, number>} */
    const weights = new Map();
    for (const { id, kind } of profile.functions) {
      weights.set(kind, (weights.get(kind) ?? 0) + self[id]);
    }
    const parts = profile.data.kinds
      .map(({ name, shades }) => ({ name, colour: shades[0], weight: weights.get(name) ?? 0 }))
      .filter(({ weight }) => weight > 0);
    const bar = parts.map(({ colour, weight }) =>
      html("i", { style: `flex-grow: ${weight / whole}; background: ${colour}` }),
    );
    const rows = parts.map(({ name, colour, weight }) =>
      this.#fact([swatch(colour), name], formatAmount(weight, unit), formatShare(weight, whole)),
    );
    const idle = weights.get("blocked") ? this.#idleButton() : null;
    return section("Where it goes", html("div", { class: "division" }, ...bar), ...rows, idle);
  }

  /** @param {Func} func */
  #describe(func) {
    const { view, session } = this;
    const close = () => session.adjust({ selected: null, path: [] });
    const steps = STEP_BUTTONS.map(([verb, label, help]) =>
      button({ id: verb, title: `${help} (${verb[0]})` }, () => this.#step(verb), label),
    );
    const copy = () => this.tooltip.copy(func.name);
    const hasCode = view.profile.data.listings?.some(({ functions }) =>
      functions.includes(func.id),
    );
    const showCode = () => session.go({ tab: "code" });
    const actions = [
      ...steps,
      hasCode &&
        button({ id: "show-code", title: "Its source and instructions (5)" }, showCode, "Code"),
      button({ title: "Copy the name (c)" }, copy, "Copy"),
    ];
    const facts = /** @type {const} */ (["self", "total"]).map((part) => {
      const weight = view.functionTotals()[part][func.id];
      const change = view.change((side) => view.functionTotals(side)[part][func.id]);
      const title = part === "self" ? "Self" : "Total";
      return change
        ? html("p", { class: "change" }, html("b", {}, title), formatChange(change, view.unit))
        : this.#fact([title], formatAmount(weight, view.unit), formatShare(weight, view.whole));
    });
    const heading = html(
      "section",
      { class: "selected" },
      button({ class: "close", "aria-label": "Close", title: "Back to the overview" }, close, "×"),
      html("div", { class: "name" }, func.name),
      html("p", { class: "hint", title: func.module }, swatch(func.colour), placeOf(func)),
      html("div", { class: "actions" }, ...actions),
    );
    return [heading, section("In all its calls", ...facts), ...this.#neighbours(func)];
  }

  /** @param {Func} func */
  #neighbours(func) {
    const { view } = this;
    const sides = view.comparison ? [0, 1] : [view.state.weight];
    const total = view.functionTotals().total[func.id];
    const isWait = WAIT_KINDS.includes(func.kind);
    const found = sides.map((weight) => {
      const measure = view.measure(weight);
      if (!isWait) return neighbours(measure, func.id);
      const callers = waiters(measure, view.profile.functions, (wait) => wait === func);
      return { callers, callees: [] };
    });
    return /** @type {const} */ (["callers", "callees"]).map((part) => {
      const weights = found.map((one) => new Map(one[part]));
      const ids = new Set(found.flatMap((one) => one[part].map(([id]) => id)));
      /** @param {number} id */
      const size = (id) => Math.abs((weights[1]?.get(id) ?? 0) - (weights[0].get(id) ?? 0));
      const rows = this.#list(
        [...ids]
          .sort((left, right) => size(right) - size(left))
          .map((id) => view.profile.functions[id]),
        ({ id }) => {
          const change = view.change((side) => weights[side].get(id) ?? 0);
          if (change) return growthLabel(view, change);
          return shareBar(weights[0].get(id) ?? 0, view.whole, total, 2);
        },
      );
      const title = isWait ? "Who waits" : part === "callers" ? "Callers" : "Callees";
      return ids.size > 0 && section(title, rows);
    });
  }

  /** @type {(name: Child[], amount: string, share: string) => HTMLElement} */
  #fact = (name, amount, share) =>
    html(
      "div",
      { class: "fact" },
      html("span", {}, ...name),
      html("span", { class: "amount" }, amount),
      html("b", {}, share),
    );

  /**
   * The first few functions, and a button for more.
   * @param {Func[]} functions
   * @param {(func: Func) => Child} figure
   */
  #list(functions, figure) {
    const element = html("div", { class: "list" });
    const columns = Math.floor((this.element.offsetWidth - LIST_FIGURES) / LIST_CHARACTER);
    /** @param {number} count */
    const fill = (count) => {
      const rows = functions.slice(0, count).map((selected) => {
        const select = () => this.session.go({ selected, path: [] });
        return button({}, select, figure(selected), ...functionLabel(selected, columns));
      });
      const showMore = () => fill(count * SHORT_LIST)[count].focus();
      const rest = functions.length - count;
      const more = rest > 0 && button({ class: "hint" }, showMore, counted(rest, "other"));
      setChildren(element, [...rows, more]);
      return rows;
    };
    fill(SHORT_LIST);
    return element;
  }
}
