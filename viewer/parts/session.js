// The state of an open page or flame graph, kept in step with the browser's address and history.
/** @import { Call } from "../model/trees.js" */
/** @import { Data, State } from "../model/types.js" */
import { formatAddress, parseAddress } from "../model/address.js";
import { Profile } from "../model/profile.js";
import { pathTo } from "../model/trees.js";
import { View } from "../model/view.js";

/** Browsers refuse to change the address more than about ten times a second. */
const ADDRESS_INTERVAL_MS = 120;

/** A copy that the browser saves has no address, so this attribute of the root repeats it. */
const SAVED_STATE = "data-state";

export class Session {
  /** @type {(() => void)[]} */
  #listeners = [];
  #timer = 0;
  #written = -Infinity;

  constructor() {
    /** @type {Data} */
    const data = JSON.parse(document.getElementById("data")?.textContent ?? "");
    this.profile = new Profile(data);
    const fragment = location.hash || (document.documentElement.getAttribute(SAVED_STATE) ?? "");
    this.view = new View(this.profile, parseAddress(this.profile, fragment));
    this.#show(this.state);
    if (fragment && !location.hash) this.#write("replaceState");
    addEventListener("popstate", () => {
      clearTimeout(this.#timer);
      this.#timer = 0;
      this.#show(parseAddress(this.profile, location.hash));
    });
  }

  get state() {
    return this.view.state;
  }

  /**
   * Calls `listener` now, and after each change.
   * @param {() => void} listener
   */
  watch(listener) {
    this.#listeners.push(listener);
    listener();
  }

  /**
   * Makes a change that Back undoes.
   * @param {Partial<State>} change
   */
  go(change) {
    if (this.#timer) this.#write("replaceState");
    const before = formatAddress(this.profile, this.state);
    this.#show({ ...this.state, ...change });
    if (formatAddress(this.profile, this.state) !== before) this.#write("pushState");
  }

  /**
   * Makes a small change, such as a key's, which gets no entry in the history.
   * @param {Partial<State>} change
   */
  adjust(change) {
    this.#show({ ...this.state, ...change });
    const wait = this.#written + ADDRESS_INTERVAL_MS - performance.now();
    if (wait <= 0) this.#write("replaceState");
    else this.#timer ||= setTimeout(() => this.#write("replaceState"), wait);
  }

  /** @param {State} state */
  #show(state) {
    this.view.state = state;
    document.documentElement.setAttribute(SAVED_STATE, formatAddress(this.profile, state));
    for (const listener of this.#listeners) listener();
  }

  /** @param {"pushState" | "replaceState"} how */
  #write(how) {
    clearTimeout(this.#timer);
    this.#timer = 0;
    this.#written = performance.now();
    const address = new URL(location.href);
    address.hash = formatAddress(this.profile, this.state);
    history[how](null, "", address);
  }
}

/**
 * The change of state that selects a node.
 * @param {Call} call
 * @returns {Partial<State>}
 */
export const selecting = (call) => ({ path: pathTo(call), selected: call.parent && call.func });
