// A state as the part of an address after "#", and back. What a profile lacks is passed over.
/** @import { Profile } from "./profile.js" */
/** @import { Func, Range, State, Step } from "./types.js" */

/** @type {Step["verb"][]} */
const VERBS = ["focus", "hide", "drop"];
export const MICROSECONDS = 1e6;

/**
 * @param {Profile} profile
 * @param {string} fragment
 * @returns {State}
 */
export function parseAddress(profile, fragment) {
  const { data } = profile;
  const parameters = new URLSearchParams(fragment.replace(/^#/, ""));
  /** @param {string} name */
  const list = (name) => parameters.get(name)?.split(".") ?? [];
  /** @param {string} name */
  const functions = (name) => list(name).flatMap((key) => profile.byKey.get(key) ?? []);
  /** @type {(name: string) => Range | null} */
  const range = (name) => {
    const [start, end] = (parameters.get(name) ?? "")
      .split("-")
      .map((seconds) => Math.min(Math.round(+seconds * MICROSECONDS), profile.duration));
    return profile.rowTimes.length > 0 && start < end ? [start, end] : null;
  };
  const weight = data.weights.findIndex(({ name }) => name === parameters.get("weight"));
  const tids = new Set(list("threads"));
  const path = functions("path");
  return {
    tab: parameters.get("tab") ?? "flame",
    weight: weight < 0 ? data.weight : weight,
    range: range("range"),
    span: range("span"),
    threads: profile.threads.flatMap((_, i) => (tids.has(threadKey(profile, i)) ? [i] : [])),
    steps: list("steps").flatMap((step) => {
      const verb = VERBS.find((candidate) => step.startsWith(`${candidate}-`));
      const func = profile.byKey.get(step.slice(step.indexOf("-") + 1));
      return verb && func?.id ? [{ verb, func }] : [];
    }),
    folded: parameters.get("folded") === "1",
    inverted: (parameters.get("inverted") ?? `${+data.inverted}`) === "1",
    zoom: functions("zoom"),
    path,
    selected: functions("function")[0] ?? path.at(-1) ?? null,
    search: parameters.get("search") ?? "",
    sort: parameters.get("sort") ?? "",
  };
}

/**
 * Thread ids are used again, so the thread's place in the table goes with it.
 * @param {Profile} profile
 * @param {number} thread
 */
function threadKey(profile, thread) {
  return `${profile.threads[thread].tid}_${thread}`;
}

/**
 * Leaves out what is as it was at the start.
 * @param {Profile} profile
 * @param {State} state
 */
export function formatAddress(profile, state) {
  const { data } = profile;
  /** @param {Func[]} functions */
  const keys = (functions) => functions.map(({ key }) => key).join(".");
  /** @param {Range | null} range */
  const seconds = (range) => range?.map((time) => time / MICROSECONDS).join("-");
  const parameters = Object.entries({
    tab: state.tab !== "flame" && state.tab,
    weight: state.weight !== data.weight && data.weights[state.weight].name,
    range: seconds(state.range),
    span: seconds(state.span),
    threads: state.threads.map((thread) => threadKey(profile, thread)).join("."),
    steps: state.steps.map(({ verb, func }) => `${verb}-${func.key}`).join("."),
    folded: state.folded && "1",
    inverted: state.inverted !== data.inverted && `${+state.inverted}`,
    search: state.search,
    sort: state.sort,
    function: state.selected !== state.path.at(-1) && state.selected?.key,
    zoom: keys(state.zoom),
    path: keys(state.path),
  });
  return `${new URLSearchParams(parameters.flatMap(([name, text]) => (text ? [[name, text]] : [])))}`;
}
