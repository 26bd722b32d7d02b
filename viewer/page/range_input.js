// Choosing a range of time, and zooming the timeline, with a pointer or with keys.
/** @import { Range } from "../model/types.js" */
/** @import { Session } from "../parts/session.js" */
import { onKeys } from "../parts/dom.js";

const GRIP_PIXELS = 5; // How near an end of the range a drag takes hold of it.
const LEAST_DRAG_PIXELS = 3;
const KEY_STEPS = 20; // In the width of the timeline.
const SHORTEST_SPAN = 10;

/**
 * @param {Session} session
 * @returns {Range}
 */
export const spanOf = ({ state, profile }) => state.span ?? [0, profile.duration];

/**
 * Shows the range across the timeline's width.
 * @param {Session} session
 */
export function zoomToRange(session) {
  const { range } = session.state;
  if (range && range[1] - range[0] >= SHORTEST_SPAN) session.go({ span: range });
}

/**
 * @param {Session} session
 * @param {HTMLElement} surface What takes the pointer.
 * @param {HTMLElement} axis What is as wide as the span.
 */
export function listenForDrags(session, surface, axis) {
  /** @param {number} clientX */
  const timeAt = (clientX) => {
    const [start, end] = spanOf(session);
    const { left, width } = axis.getBoundingClientRect();
    return Math.round(start + (end - start) * Math.min(Math.max((clientX - left) / width, 0), 1));
  };
  /**
   * The end of the range that stays, if the pointer is on the other.
   * @param {number} clientX
   */
  const anchorAt = (clientX) => {
    const { range } = session.state;
    const [low, high] = [timeAt(clientX - GRIP_PIXELS), timeAt(clientX + GRIP_PIXELS)];
    const held = range?.findIndex((time) => time >= low && time <= high) ?? -1;
    return range && held >= 0 ? range[1 - held] : null;
  };
  /** @type {{fromX: number, anchor: number, moved: boolean} | null} */
  let drag = null;

  surface.addEventListener("pointerdown", ({ button, clientX, pointerId, target }) => {
    const { left, right } = axis.getBoundingClientRect();
    // A scroll bar, or the corner that resizes the tracks, may lie over the axis's end.
    const isOnFrame = /** @type {Element} */ (target).id === "tracks";
    if (button !== 0 || isOnFrame || clientX < left || clientX > right) return;
    drag = { fromX: clientX, anchor: anchorAt(clientX) ?? timeAt(clientX), moved: false };
    surface.setPointerCapture(pointerId);
  });
  surface.addEventListener("pointermove", ({ clientX }) => {
    surface.classList.toggle("gripping", anchorAt(clientX) !== null);
    if (!drag || (!drag.moved && Math.abs(clientX - drag.fromX) < LEAST_DRAG_PIXELS)) return;
    const time = timeAt(clientX);
    if (time === drag.anchor) return;
    /** @type {Range} */
    const range = [Math.min(drag.anchor, time), Math.max(drag.anchor, time)];
    session[drag.moved ? "adjust" : "go"]({ range });
    drag.moved = true;
  });
  surface.addEventListener("pointerup", ({ clientX }) => {
    const { range } = session.state;
    const time = timeAt(clientX);
    const isOutside = range && (time < range[0] || time > range[1]);
    if (drag && !drag.moved && isOutside) session.go({ range: null });
    drag = null;
  });
  surface.addEventListener("pointercancel", () => (drag = null));
  surface.addEventListener("dblclick", () => zoomToRange(session));
}

/**
 * @param {Session} session
 * @param {HTMLElement} element
 */
export function listenForRangeKeys(session, element) {
  /** @type {(side: 1 | -1) => (event: KeyboardEvent) => void} */
  const move = (side) => (event) => {
    const [first, last] = spanOf(session);
    const step = Math.ceil((last - first) / KEY_STEPS);
    if (!session.state.range) return session.go({ range: [first, first + step] });
    const [start, end] = session.state.range;
    const distance = Math.min(
      Math.max(side * step, event.shiftKey ? -Infinity : first - start),
      last - end,
    );
    const from = event.shiftKey ? start : start + distance;
    if (from >= 0 && from < end + distance) session.adjust({ range: [from, end + distance] });
  };
  onKeys(element, {
    ArrowLeft: move(-1),
    ArrowRight: move(1),
    "+": () => zoomToRange(session),
    "-": () => session.go({ span: null }),
  });
}
