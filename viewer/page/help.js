// The list of keys.
import { button, html, onKeys } from "../parts/dom.js";

/** @type {Record<string, [keys: string, effect: string][]>} */
const KEY_HELP = {
  Anywhere: [
    ["1 2 3 4 5", "Choose a tab"],
    ["/", "Search for a name, a module or a /pattern/"],
    ["n N", "Go to the next match, or the previous"],
    ["i r", "Invert; fold recursion"],
    ["f h d", "Focus on, hide or drop the selected function"],
    ["c", "Copy a name"],
    ["w", "Switch the weight"],
    ["t", "Switch between light and dark"],
    ["Esc", "Clear the zoom, selection and search; again, the filters"],
  ],
  "Flame graph": [
    ["← ↑ → ↓", "Move between frames"],
    ["End", "Go to the hottest frame from here"],
    ["Enter Backspace", "Zoom in; zoom out"],
  ],
  "Call tree and tables": [
    ["← →", "Close or open a row"],
    ["*", "Open the way to the hottest frame"],
    ["Enter", "Show a function's code, or a module's functions"],
  ],
  Timeline: [
    ["↑ ↓ Enter", "Choose a thread. Space chooses several."],
    ["← →", "Move the range. With Shift, move its end."],
    ["+ -", "Zoom to the range; zoom out"],
  ],
};

export function helpDialog() {
  const groups = Object.entries(KEY_HELP).flatMap(([title, rows]) => [
    html("h2", {}, title),
    ...rows.flatMap(([keys, effect]) => [
      html("div", {}, ...keys.split(" ").map((key) => html("kbd", {}, key))),
      html("div", {}, effect),
    ]),
  ]);
  const close = button({ class: "close", "aria-label": "Close" }, () => dialog.close(), "×");
  const dialog = html(
    "dialog",
    { id: "help", "aria-label": "Keys" },
    close,
    html("div", {}, ...groups),
  );
  dialog.addEventListener("keydown", (event) => event.stopPropagation());
  dialog.addEventListener("click", ({ target }) => target === dialog && dialog.close());
  const open = () => dialog.showModal();
  onKeys(window, { "?": open });
  return { dialog, opener: button({ title: "Keys (?)", "aria-label": "Keys" }, open, "?") };
}
