// The controls that the page and the SVG share.
/** @import { Matches } from "../model/search.js" */
/** @import { Call } from "../model/trees.js" */
/** @import { State } from "../model/types.js" */
/** @import { Session } from "./session.js" */
import { matchingCalls } from "../model/search.js";
import { Memo } from "../model/view.js";
import { button, html, onKeys, setAttributes, swatch } from "./dom.js";
import { formatShare } from "./figures.js";

/** @type {Record<Matches["reading"], (share: string) => string>} */
const SEARCH_RESULTS = {
  text: (share) => `${share} matched`,
  module: (share) => `${share} matched, by module`,
  pattern: (share) => `${share} matched, as a pattern`,
  "bad pattern": () => "No match, and not a valid pattern",
  nothing: () => "No match",
};

export class SearchBox {
  #memo = new Memo();
  #result = html("span", { id: "matched", role: "status" });
  field = html("input", {
    id: "search",
    type: "search",
    placeholder: "Search  /",
    title: "A name, a module or a /pattern/. Enter goes to the next match.",
    "aria-label": "Search",
    spellcheck: false,
    autocomplete: "off",
  });
  element = html("div", { class: "search" }, this.#result, this.field);

  /**
   * @param {Session} session
   * @param {(step: 1 | -1) => void} next Goes to the next match, or to the previous.
   * @param {() => void} leave Takes the keyboard's focus away.
   */
  constructor(session, next, leave) {
    const { field } = this;
    const { view } = session;
    this.view = view;
    field.addEventListener("input", () => session.adjust({ search: field.value }));
    onKeys(field, {
      Enter: (event) => next(event.shiftKey ? -1 : 1),
      ArrowDown: leave,
      Escape() {
        session.adjust({ search: "" });
        leave();
      },
    });
    onKeys(window, { "/": () => this.#enter(), n: () => next(1), N: () => next(-1) });
    addEventListener("keydown", (event) => {
      if (event.key !== "f" || !(event.ctrlKey || event.metaKey)) return;
      event.preventDefault();
      this.#enter();
    });
    session.watch(() => {
      const { matches, state, matchedWeight, whole } = view;
      if (field.value !== state.search) field.value = state.search;
      const share = formatShare(matchedWeight, whole);
      this.#result.textContent = matches && SEARCH_RESULTS[matches.reading](share);
    });
  }

  #enter() {
    this.field.focus();
    this.field.select();
  }

  /**
   * Goes round the tree's matches, from the heaviest to the lightest.
   * @param {1 | -1} step
   * @returns {Call | undefined}
   */
  nextCall(step) {
    const { tree, matches } = this.view;
    if (!matches) return undefined;
    const tour = this.#memo.get("tour", [tree, matches], () => ({
      rest: matchingCalls(tree, matches.marked),
      seen: /** @type {Call[]} */ ([]),
      place: -1,
    }));
    tour.place = Math.max(tour.place + step, 0);
    if (tour.place === tour.seen.length) {
      const { value } = tour.rest.next();
      if (value) tour.seen.push(value);
      else tour.place = 0;
    }
    return tour.seen[tour.place];
  }
}

/**
 * The buttons that invert the tree and fold its recursion, and their keys.
 * @param {Session} session
 */
export function treeToggles(session) {
  /** @type {["inverted" | "folded", id: string, label: string, key: string, help: string][]} */
  const toggles = [
    [
      "inverted",
      "invert",
      "Invert",
      "i",
      "Start from the innermost frames, and show their callers",
    ],
    ["folded", "fold", "Fold recursion", "r", "Merge each recursive call into the outermost one"],
  ];
  return toggles.map(([flag, id, label, key, help]) => {
    const toggle = () => session.go({ [flag]: !session.state[flag], zoom: [], path: [] });
    const element = button({ id, title: `${help} (${key})` }, toggle, label);
    onKeys(window, { [key]: toggle });
    session.watch(() => setAttributes(element, { "aria-pressed": session.state[flag] }));
    return element;
  });
}

/** @param {Session} session */
export function resetButton(session) {
  const reset = () => session.go({ zoom: [] });
  const element = button({ id: "reset", title: "Show the whole graph (Esc)" }, reset, "Reset zoom");
  session.watch(() => (element.disabled = session.state.zoom.length === 0));
  return element;
}

/**
 * The choice of weight, if there is more than one.
 * @param {Session} session
 */
export function weightChooser(session) {
  const { weights, comparison } = session.profile.data;
  if (weights.length < 2) return null;
  const label = comparison ? "The profile that gives the widths" : "What a stack weighs";
  const options = weights.map(({ title }) => html("option", {}, title));
  const element = html("select", { id: "weight", title: `${label} (w)`, "aria-label": label });
  element.append(...options);
  element.addEventListener("change", () => session.go({ weight: element.selectedIndex }));
  onKeys(window, { w: () => session.go({ weight: (session.state.weight + 1) % weights.length }) });
  session.watch(() => (element.selectedIndex = session.state.weight));
  return element;
}

/**
 * The line that says what the chosen weight is of.
 * @param {Session} session
 */
export function summaryLine(session) {
  const element = html("p", { id: "summary" });
  const { comparison, weights } = session.profile.data;
  session.watch(() => {
    element.title = element.textContent = (comparison ?? weights[session.state.weight]).summary;
  });
  return element;
}

/** @param {Session} session */
export function legend({ profile }) {
  const colours = profile.data.comparison?.colours;
  const entries = colours
    ? [
        ["less", colours[1]],
        ["within the error", colours[colours.length >> 1]],
        ["more", colours[colours.length - 2]],
      ]
    : profile.legend().map(({ name, shades }) => [name, shades[0]]);
  const items = entries.map(([name, colour]) => html("span", {}, swatch(colour), name));
  return html("div", { class: "legend" }, ...items);
}

/**
 * What Esc does.
 * @type {Partial<State>}
 */
export const CLEARED = { zoom: [], path: [], selected: null, search: "" };
