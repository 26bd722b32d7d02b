// The script of the page. It builds the page's parts, and shows one tab at a time.
/** @import { Call } from "./model/trees.js" */
import { CallTree } from "./page/call_tree.js";
import { Details } from "./page/details.js";
import { filterLine } from "./page/filters.js";
import { helpDialog } from "./page/help.js";
import { Code } from "./page/listing.js";
import { FunctionList, ModuleList } from "./page/lists.js";
import { Timeline } from "./page/timeline.js";
import {
  CLEARED,
  SearchBox,
  legend,
  resetButton,
  summaryLine,
  treeToggles,
  weightChooser,
} from "./parts/controls.js";
import { button, html, onKeys, setAttributes } from "./parts/dom.js";
import { counted } from "./parts/figures.js";
import { Flame } from "./parts/flame.js";
import { Session } from "./parts/session.js";
import { Tooltip } from "./parts/tooltip.js";

/**
 * @typedef {object} Tab
 * @property {string} name In the address.
 * @property {string} title
 * @property {{element: HTMLElement, render(): void}} part
 * @property {(step: 1 | -1) => unknown} next Goes to the search's next match.
 * @property {boolean} [isTree]
 */

/**
 * @param {Session} session
 * @param {Tooltip} tooltip
 * @param {(step: 1 | -1) => Call | undefined} nextCall
 * @returns {Tab[]}
 */
function makeTabs(session, tooltip, nextCall) {
  const flame = new Flame(session, tooltip);
  const tree = new CallTree(session);
  /** @type {(show: (call: Call) => unknown) => Pick<Tab, "next" | "isTree">} */
  const ofTree = (show) => ({
    isTree: true,
    next(step) {
      const call = nextCall(step);
      if (call) show(call);
    },
  });
  /** @type {(part: FunctionList | ModuleList | Code) => Pick<Tab, "part" | "next">} */
  const ofList = (part) => ({ part, next: (step) => part.next(step) });
  const tabs = [
    { name: "flame", title: "Flame graph", part: flame, ...ofTree((call) => flame.show(call)) },
    { name: "tree", title: "Call tree", part: tree, ...ofTree(tree.select) },
    { name: "functions", title: "Functions", ...ofList(new FunctionList(session)) },
    { name: "modules", title: "Modules", ...ofList(new ModuleList(session)) },
  ];
  if (session.view.comparison) return tabs;
  return [...tabs, { name: "code", title: "Code", ...ofList(new Code(session)) }];
}

/**
 * @param {Session} session
 * @param {Tab[]} tabs
 * @param {() => Tab} current
 */
function tabList(session, tabs, current) {
  const buttons = tabs.map(({ name, title, part }, i) => {
    const open = () => {
      session.go({ tab: name });
      part.element.focus();
    };
    onKeys(window, { [i + 1]: open });
    const element = button({ role: "tab", id: `tab-${name}`, title: `(${i + 1})` }, open, title);
    session.watch(() => setAttributes(element, { "aria-selected": current().name === name }));
    return element;
  });
  return html("div", { role: "tablist" }, ...buttons);
}

/**
 * @param {Session} session
 * @param {HTMLElement} app
 * @param {HTMLElement} helpButton
 */
function pageHeader(session, app, helpButton) {
  const { title, notes } = session.profile.data;
  const switchTheme = () => {
    const isDark = matchMedia("(prefers-color-scheme: dark)").matches;
    app.style.colorScheme = app.style.colorScheme ? "" : isDark ? "light" : "dark";
  };
  onKeys(window, { t: switchTheme });
  const showNotes = () => {
    session.go({ selected: null, path: [] });
    app.querySelector('[aria-label="Notes"]')?.scrollIntoView({ block: "nearest" });
  };
  const controls = [
    notes.length > 0 && button({ id: "notes" }, showNotes, counted(notes.length, "note")),
    weightChooser(session),
    button({ id: "theme", title: "Light or dark (t)", "aria-label": "Light or dark" }, switchTheme),
    helpButton,
  ];
  const heading = [html("h1", { id: "title", title }, title), summaryLine(session)];
  return html(
    "header",
    {},
    html("div", {}, ...heading),
    html("div", { class: "actions" }, ...controls),
  );
}

function startPage() {
  const session = new Session();
  const tooltip = new Tooltip();
  const tabs = makeTabs(session, tooltip, (step) => search.nextCall(step));
  const current = () => tabs.find(({ name }) => name === session.state.tab) ?? tabs[0];
  const leave = () => current().part.element.focus();
  /** @type {SearchBox} */
  const search = new SearchBox(session, (step) => current().next(step), leave);
  const timeline = session.profile.rowTimes.length > 0 ? new Timeline(session, tooltip) : null;
  const details = new Details(session, tooltip);
  const help = helpDialog();
  const [toggles, reset] = [treeToggles(session), resetButton(session)];
  const controls = html("div", { id: "controls" }, search.element, ...toggles, reset);
  const nothing = html("p", { id: "nothing" });
  const parts = tabs.map(({ part }) => part.element);
  const main = html(
    "main",
    {},
    html("nav", {}, tabList(session, tabs, current), controls),
    html("div", { id: "tab", role: "tabpanel" }, ...parts, nothing),
    html("footer", {}, filterLine(session, leave), legend(session)),
  );
  const app = html("div", { class: "app page" });
  app.append(
    pageHeader(session, app, help.opener),
    timeline?.element ?? "",
    html("div", { id: "work" }, main, details.element),
    ...[help.dialog, tooltip.element, tooltip.toast],
  );
  document.body.replaceChildren(app);

  onKeys(window, {
    Escape() {
      const { zoom, selected, search: query } = session.state;
      const hasMarks = zoom.length > 0 || selected || query;
      session.go(hasMarks ? CLEARED : { range: null, span: null, threads: [], steps: [] });
    },
    c: () => tooltip.copy(tooltip.name || session.state.selected?.name),
  });
  session.watch(() => {
    const tab = current();
    const { whole, unfiltered } = session.view;
    for (const part of parts) part.hidden = part !== tab.part.element;
    for (const toggle of toggles) toggle.hidden = !tab.isTree;
    reset.hidden = tab.name !== "flame";
    nothing.hidden = whole > 0;
    nothing.textContent = unfiltered > 0 ? "Nothing passes the filters." : "There are no samples.";
    details.render();
    timeline?.render();
    tab.part.render();
  });
  leave();
}

startPage();
