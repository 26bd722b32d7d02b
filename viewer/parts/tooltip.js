// The one tooltip, and the copying of names.
/** @import { Child } from "./dom.js" */
import { html, setChildren } from "./dom.js";

const POINTER_DISTANCE = 14;
const EDGE_DISTANCE = 4;
const TOAST_MS = 1600;

export class Tooltip {
  element = html("div", { id: "tooltip", role: "tooltip", hidden: "" });
  toast = html("div", { id: "toast", role: "status" });
  /** The name that is shown, if any. */
  name = "";
  #timer = 0;

  /**
   * @param {{clientX: number, clientY: number}} pointer
   * @param {string} name
   * @param {Child[]} lines
   */
  show({ clientX, clientY }, name, lines) {
    const { element } = this;
    const heading = html("div", { class: "name" }, name);
    const rest = lines.map((line) => line && html("div", {}, line));
    setChildren(element, [heading, ...rest]).hidden = false;
    this.name = name;
    element.style.left = element.style.top = "0";
    if (heading.scrollHeight > heading.clientHeight + 1) {
      heading.after(html("div", { class: "hint" }, "… the name goes on: click to see all of it"));
    }
    const { offsetWidth: width, offsetHeight: height } = element;
    const below = clientY + POINTER_DISTANCE;
    const top = below + height < innerHeight ? below : clientY - POINTER_DISTANCE - height;
    const left = Math.min(clientX + POINTER_DISTANCE, innerWidth - width - EDGE_DISTANCE);
    element.style.left = `${Math.max(left, 0)}px`;
    element.style.top = `${Math.max(top, 0)}px`;
  }

  hide() {
    this.element.hidden = true;
    this.name = "";
  }

  /** @param {string | undefined} name */
  async copy(name) {
    if (!name) return;
    try {
      await navigator.clipboard.writeText(name);
      this.#say("Copied the name");
    } catch {
      this.#say("The browser does not allow copying: click the frame, and select its name");
    }
  }

  /** @param {string} text */
  #say(text) {
    this.toast.textContent = text;
    clearTimeout(this.#timer);
    this.#timer = setTimeout(() => this.toast.replaceChildren(), TOAST_MS);
  }
}
