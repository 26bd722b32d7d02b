// The types that the modules share. src/profile/formats/viewer/data.c writes `Data`.

/**
 * @typedef {object} Data Its strings of numbers are columns: see columns.js.
 * @property {string} title
 * @property {string[]} notes
 * @property {boolean} inverted Whether it opens inverted.
 * @property {Kind[]} kinds
 * @property {string[]} modules
 * @property {{names: string[]} & Record<"modules" | "kinds" | "shades" | "relays", string>} functions
 * @property {{count: number, rises: string, callees: string}} stacks
 * @property {Rows} rows
 * @property {Weight[]} weights
 * @property {number} weight The weight that it opens with.
 * @property {Comparison} [comparison]
 * @property {Thread[]} [threads]
 * @property {number} [start] In microseconds, as the recording has them.
 * @property {number} [duration]
 * @property {Listing[]} [listings]
 * @property {{count: number, parents: string, listings: string, instructions: string}} [sites]
 */

/**
 * @typedef {object} Rows
 * @property {number} count
 * @property {string} stacks
 * @property {string} places
 * @property {string} [threads]
 * @property {string} [times] In microseconds from the start. Without them, the next two are missing.
 * @property {string} [durations]
 * @property {string} [stretches] 0 for a sample, or how many thousandths of its duration it fills.
 */

/**
 * @typedef {object} Weight
 * @property {string} name In the address.
 * @property {string} title
 * @property {string} summary
 * @property {"sample" | "event" | "ns"} unit
 * @property {boolean} clock Whether its rows stand for stretches of time.
 * @property {string} column
 */

/**
 * @typedef {object} Comparison Weights 0 and 1 are those before and after.
 * @property {string} summary How the whole changed.
 * @property {number} errorMillionths The error of a change, for each root of the two weights' sum.
 * @property {string[]} colours From much less, through no change, to much more.
 */

/**
 * @typedef {object} Listing A function's code.
 * @property {number[]} functions There are several in a profile by line or by address.
 * @property {string} [sourceProblem] Why a part is missing or doubtful.
 * @property {string} [codeProblem]
 * @property {[number: number, text: string, file?: string][]} lines A file holds until the next.
 * @property {[address: string, text: string, ...lines: number[]][]} instructions Each has its own
 *   line, and then those of the calls through which it was inlined, as indexes of `lines`.
 * @property {[index: number, count: number][]} gaps Instructions that are left out before an index.
 */

/** @typedef {{name: string, shades: string[]}} Kind */
/** @typedef {{name: string, process: string, pid: number, tid: number, idle?: true}} Thread */

/**
 * @typedef {object} Func
 * @property {number} id
 * @property {string} key
 * @property {string} name
 * @property {string} module
 * @property {string} kind
 * @property {string} colour
 * @property {boolean} relays Whether it waits only because its caller asks, as the C library does.
 */

/** @typedef {[start: number, end: number]} Range In microseconds from the start. */

/** @typedef {{verb: "focus" | "hide" | "drop", func: Func}} Step A change to every stack. */

/**
 * @typedef {object} State All that decides what is shown. It lives in the address.
 * @property {string} tab
 * @property {number} weight
 * @property {Range | null} range The samples that count.
 * @property {Range | null} span What the timeline shows.
 * @property {number[]} threads The threads that count, or none for all.
 * @property {Step[]} steps
 * @property {boolean} folded
 * @property {boolean} inverted
 * @property {Func[]} zoom The way from the root to the box that fills the flame graph.
 * @property {Func[]} path The way to the selected box or row.
 * @property {Func | null} selected
 * @property {string} search
 * @property {string} sort A table's column, after "-" if the order is reversed.
 */

export {};
