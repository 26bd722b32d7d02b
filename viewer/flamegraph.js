// The script of the SVG. It puts a live flame graph over the still picture.
import {
  CLEARED,
  SearchBox,
  legend,
  resetButton,
  summaryLine,
  treeToggles,
  weightChooser,
} from "./parts/controls.js";
import { describeCall } from "./parts/describe.js";
import { button, html, onKeys, setAttributes, setChildren, svg } from "./parts/dom.js";
import { counted } from "./parts/figures.js";
import { Flame } from "./parts/flame.js";
import { Session } from "./parts/session.js";
import { Tooltip } from "./parts/tooltip.js";

/**
 * The selected frame's whole name, as text that can be selected.
 * @param {Session} session
 * @param {Tooltip} tooltip
 */
function selectionBar(session, tooltip) {
  const name = html("div", { class: "name" });
  const figures = html("div", { class: "figures" });
  const copy = button({ id: "copy" }, () => tooltip.copy(name.textContent ?? ""), "Copy name");
  const { notes } = session.profile.data;
  const paragraphs = notes.map((note) => html("p", {}, note));
  const summary = html("summary", {}, counted(notes.length, "note"));
  const caveats = notes.length > 0 && html("details", {}, summary, html("div", {}, ...paragraphs));
  const hint = "Click a frame or use the arrow keys. Enter zooms, and Esc resets.";
  session.watch(() => {
    const { cursor } = session.view;
    setChildren(name, [cursor?.func.name]);
    figures.textContent = cursor ? describeCall(session.view, cursor).join(" · ") : hint;
    copy.hidden = name.hidden = !cursor;
  });
  return html("footer", { id: "selection" }, html("div", {}, name, figures), copy, caveats);
}

function startFlameGraph() {
  const root = document.documentElement;
  // A copy that a browser has saved has the live graph of that moment in place of the picture.
  for (const id of ["still", "live"]) document.getElementById(id)?.remove();
  const session = new Session();
  const tooltip = new Tooltip();
  const flame = new Flame(session, tooltip);
  const leave = () => flame.element.focus();
  /** @param {1 | -1} step */
  const next = (step) => {
    const call = search.nextCall(step);
    if (call) flame.show(call);
  };
  const search = new SearchBox(session, next, leave);
  const { title } = session.profile.data;
  const controls = [weightChooser(session), ...treeToggles(session), resetButton(session)];
  const header = html(
    "header",
    {},
    html("h1", { id: "title" }, title),
    html("div", { id: "controls" }, search.element, ...controls),
    summaryLine(session),
    legend(session),
  );
  const parts = [header, flame.element, selectionBar(session, tooltip)];
  const app = html("div", { class: "app graph" }, ...parts, tooltip.element, tooltip.toast);
  const live = svg("foreignObject", { id: "live" }, app);
  root.append(live);

  // Chromium works out a root's "100%" before the page's zoom, so the size is given in pixels.
  const fillWindow = () => {
    const size = { width: innerWidth, height: innerHeight };
    setAttributes(root, { ...size, viewBox: null, style: "overflow: hidden" });
    setAttributes(live, size);
  };
  fillWindow();
  addEventListener("resize", fillWindow);
  onKeys(window, {
    Escape: () => session.go(CLEARED),
    c: () => tooltip.copy(tooltip.name || session.state.selected?.name),
  });
  session.watch(() => flame.render());
  leave();
}

startFlameGraph();
