// Columns of whole numbers, as src/profile/formats/viewer/column.c packs them into text.
//
// A number is base-64 digits, the least significant first. A digit holds five bits, and its sixth
// says that another digit follows. "*" and a number repeat the previous number so many times.

const DIGITS = "ABCDEFGHIJKLMNOPQRSTUVWXYZabcdefghijklmnopqrstuvwxyz0123456789+/";
const DIGIT_BASE = 32;
const REPEAT = "*".charCodeAt(0);
const DIGIT_VALUES = Uint8Array.from({ length: 128 }, (_, code) =>
  DIGITS.indexOf(String.fromCharCode(code)),
);

/**
 * Fills `numbers` from a column, and returns them.
 * @template {Float64Array | Int32Array} Numbers
 * @param {string} column
 * @param {Numbers} numbers
 */
export function unpack(column, numbers) {
  for (let at = 0, count = 0; at < column.length;) {
    const repeats = column.charCodeAt(at) === REPEAT;
    if (repeats) at++;
    let number = 0;
    for (let scale = 1, digit = DIGIT_BASE; digit >= DIGIT_BASE; scale *= DIGIT_BASE) {
      digit = DIGIT_VALUES[column.charCodeAt(at++)];
      number += (digit & (DIGIT_BASE - 1)) * scale;
    }
    if (repeats) numbers.fill(numbers[count - 1], count, (count += number));
    else numbers[count++] = number;
  }
  return numbers;
}

/**
 * The same for a column of differences, in which 2n stands for n more and 2n - 1 for n less.
 * @template {Float64Array | Int32Array} Numbers
 * @param {string} column
 * @param {Numbers} numbers
 */
export function unpackDifferences(column, numbers) {
  unpack(column, numbers);
  for (let i = 0, sum = 0; i < numbers.length; i++) {
    const half = Math.ceil(numbers[i] / 2);
    numbers[i] = sum += 2 * half === numbers[i] ? half : -half;
  }
  return numbers;
}
