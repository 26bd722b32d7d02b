// Times along the timeline.
/** @import { Range } from "../model/types.js" */
import { MICROSECONDS } from "../model/address.js";
import { html } from "../parts/dom.js";
import { formatTime } from "../parts/figures.js";

const LEAST_TICK_PIXELS = 72;

/**
 * @param {number} time
 * @param {number} precision In microseconds, as is the time.
 */
export function formatMoment(time, precision) {
  const decimals = Math.min(Math.max(Math.ceil(-Math.log10(precision / MICROSECONDS)), 0), 6);
  return `${(time / MICROSECONDS).toFixed(decimals)} s`;
}

/** @param {Range} range */
export function formatRange([start, end]) {
  const [from, to] = [start, end].map((time) => formatMoment(time, (end - start) / 100));
  return `${from} to ${to} (${formatTime(1000 * (end - start))})`;
}

/**
 * Marks at round times.
 * @param {Range} span
 * @param {number} width
 */
export function ticks([start, end], width) {
  const least = Math.max(((end - start) * LEAST_TICK_PIXELS) / width, 1);
  const power = 10 ** Math.floor(Math.log10(least));
  const step = power * ([1, 2, 5].find((factor) => factor * power >= least) ?? 10);
  const marks = [];
  for (let time = Math.ceil(start / step) * step; time + least / 2 < end; time += step) {
    const style = `left: ${(100 * (time - start)) / (end - start)}%`;
    marks.push(html("span", { class: "tick", style }, formatMoment(time, step)));
  }
  return marks;
}
