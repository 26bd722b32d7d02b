// The weights of source lines and instructions. A row's place is where its innermost frame was.
/** @import { Profile } from "./profile.js" */
/** @import { Listing } from "./types.js" */
import { unpack } from "./columns.js";
import { DROPPED } from "./stacks.js";

export class Places {
  /** @type {Int32Array | undefined} */
  #rowPlaces;

  /** @param {Profile} profile */
  constructor(profile) {
    this.rows = profile.data.rows;
    this.listings = profile.data.listings ?? [];
  }

  /**
   * @param {Listing} listing
   * @param {Float64Array} rowWeights
   * @param {Int32Array} rowStacks
   */
  weigh({ places, lines, instructions }, rowWeights, rowStacks) {
    this.#rowPlaces ??= unpack(this.rows.places ?? "", new Int32Array(this.rows.count));
    const rowPlaces = this.#rowPlaces;
    const weights = {
      whole: 0,
      lines: new Float64Array(lines.length),
      instructions: new Float64Array(instructions.length),
    };
    const byNumber = new Map(places.map((place) => [place[0], place]));
    for (let row = 0; row < rowPlaces.length; row++) {
      const place = rowWeights[row] > 0 && byNumber.get(rowPlaces[row]);
      if (!place || rowStacks[row] === DROPPED) continue;
      const [, line, instruction] = place;
      weights.whole += rowWeights[row];
      if (line >= 0) weights.lines[line] += rowWeights[row];
      if (instruction >= 0) weights.instructions[instruction] += rowWeights[row];
    }
    return weights;
  }
}
