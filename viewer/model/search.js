// Which functions a query means, and where they are in a tree.
/** @import { Call, Tree } from "./trees.js" */
/** @import { Func } from "./types.js" */
import { abridge } from "./names.js";
import { baseName } from "./profile.js";
import { heaviestFirst } from "./trees.js";

/**
 * @typedef {object} Matches
 * @property {Uint8Array} marked For each function.
 * @property {"text" | "module" | "pattern" | "bad pattern" | "nothing"} reading
 */

/** Brackets and parentheses are common in names, so they alone do not make a pattern. */
const PATTERN_SIGNS = /^\^|\$$|[.\])][*+?]|\\.|[^|]\|[^|=]/;
const CUT_BEFORE_PLACE = /\.\.(?=\+0x| [([])/;
const UNNAMED = /^.+\+0x[0-9a-f]+$/;

/**
 * A query is read in one way only: the first of these that finds anything. It is text in a name,
 * whole or as it is shown, or a module's whole name; text in a module's path; a regular
 * expression, if it is between slashes or has signs that names do not have.
 * @param {Func[]} functions
 * @param {string} typed
 * @returns {Matches | null} Null for an empty query.
 */
export function findMatches(functions, typed) {
  const query = typed.trim();
  if (!query) return null;
  const text = query.toLowerCase();
  const shown = text.replace(/^\.\.(?=[\w~(])|(?<=[^.])(\.\.|…)$/g, "");
  const pieces = shown.split(CUT_BEFORE_PLACE);
  /** @param {string} name */
  const hasPieces = (name) => pieces.every((piece) => name.includes(piece));
  /** @param {Func} func */
  const hasText = ({ name }) => {
    const lower = name.toLowerCase();
    // "libc" is a search for the module, not just for those of its functions that have no name.
    if (UNNAMED.test(lower) && !/\+0|0x/.test(shown)) return false;
    return hasPieces(lower) || (/[<(]/.test(lower) && hasPieces(abridge(lower)));
  };
  /** @param {Func} func */
  const isInModule = ({ module }) => baseName(module).toLowerCase() === text;
  /** @param {(func: Func) => boolean} test */
  const mark = (test) => Uint8Array.from(functions, (func) => +(func.id > 0 && test(func)));

  let marked = mark((func) => isInModule(func) || hasText(func));
  if (marked.includes(1))
    return { marked, reading: functions.some(isInModule) ? "module" : "text" };
  marked = mark(({ module }) =>
    (text.includes("/") ? module : baseName(module)).toLowerCase().includes(text),
  );
  if (marked.includes(1)) return { marked, reading: "module" };

  const source = /^\/(.+)\/$/.exec(query)?.[1] ?? (PATTERN_SIGNS.test(query) ? query : null);
  if (source === null) return { marked, reading: "nothing" };
  try {
    const pattern = new RegExp(source, "i");
    return { marked: mark(({ name }) => pattern.test(name)), reading: "pattern" };
  } catch {
    return { marked, reading: "bad pattern" };
  }
}

/**
 * Gives the nodes that match and are not within another match, the heaviest first.
 * @param {Tree} tree
 * @param {Uint8Array} marked
 * @returns {Generator<Call, void>}
 */
export function* matchingCalls(tree, marked) {
  const leadsToMatch = tree.leadsTo(marked);
  const waiting = [tree.root]; // The heaviest is last.
  for (let call; (call = waiting.pop());) {
    if (marked[call.func.id]) {
      yield call;
      continue;
    }
    for (const child of tree.children(call)) {
      if (!marked[child.func.id] && !leadsToMatch(child)) continue;
      let [low, high] = [0, waiting.length];
      while (low < high) {
        const middle = (low + high) >> 1;
        if (heaviestFirst(waiting[middle], child) > 0) low = middle + 1;
        else high = middle;
      }
      waiting.splice(low, 0, child);
    }
  }
}
