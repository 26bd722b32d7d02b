// The weights of source lines and instructions. code.c in src/profile/formats/viewer says what a
// row's place and a site are.
/** @import { Profile } from "./profile.js" */
/** @import { Func, Listing } from "./types.js" */
import { unpack } from "./columns.js";
import { DROPPED } from "./stacks.js";

const ELSEWHERE = -1;

/** @typedef {{self: Float64Array, total: Float64Array}} CodeWeights */

/** @param {number} count */
const noWeights = (count) => ({ self: new Float64Array(count), total: new Float64Array(count) });

export class Places {
  /** @type {Int32Array[] | undefined} */
  #columns;

  /** @param {Profile} profile */
  constructor(profile) {
    this.data = profile.data;
    this.listings = profile.data.listings ?? [];
  }

  /** @param {Func | null} func */
  listingOf(func) {
    return this.listings.find(({ functions }) => func && functions.includes(func.id));
  }

  #unpack() {
    const { rows, sites } = this.data;
    const ofSites = [sites?.parents, sites?.listings, sites?.instructions];
    return [
      unpack(rows.places, new Int32Array(rows.count)),
      ...ofSites.map((column) => unpack(column ?? "", new Int32Array(sites?.count ?? 1))),
    ];
  }

  /**
   * An instruction's total includes what it calls, and a line's also what was inlined there.
   * @param {Listing} listing
   * @param {Float64Array} rowWeights
   * @param {Int32Array} rowStacks
   */
  weigh(listing, rowWeights, rowStacks) {
    const [places, parents, listings, numbers] = (this.#columns ??= this.#unpack());
    const wanted = this.listings.indexOf(listing);
    const found = new Int32Array(parents.length).fill(ELSEWHERE);
    for (let site = 1; site < found.length; site++) {
      found[site] = listings[site] === wanted ? numbers[site] : found[parents[site]];
    }
    const { self, total } = noWeights(listing.instructions.length + 1);
    for (let row = 0; row < places.length; row++) {
      const site = places[row] >> 1;
      if (found[site] === ELSEWHERE || rowStacks[row] === DROPPED) continue;
      total[found[site]] += rowWeights[row];
      if (places[row] & 1 && listings[site] === wanted) self[found[site]] += rowWeights[row];
    }
    const instructions = { self: self.subarray(1), total: total.subarray(1) };
    const lines = noWeights(listing.lines.length);
    for (const [i, [, , ...own]] of listing.instructions.entries()) {
      if (own.length > 0) lines.self[own[0]] += instructions.self[i];
      for (const line of new Set(own)) lines.total[line] += instructions.total[i];
    }
    return { whole: total.reduce((sum, weight) => sum + weight), lines, instructions };
  }
}
