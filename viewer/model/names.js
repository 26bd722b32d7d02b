// Shorter forms of names.

const CUT_MARK = "..";
const SHORTEST_CUT = 4;
const OUTER_SCOPE = /^(?:\w+(?:<>)?|\(anonymous namespace\))::([^{]+.*)$/;
const FIRST_WIDE_CHARACTER = 0x3000;

/**
 * Empties the template arguments: `std::map<int, int>::find` is `std::map<>::find`.
 * @param {string} name
 */
export function abridge(name) {
  const opening = /(?<=\w)(?<!operator)</g;
  let abridged = "";
  let from = 0;
  while (opening.test(name)) {
    abridged += name.slice(from, opening.lastIndex);
    from = opening.lastIndex;
    for (let depth = 1; from < name.length; from++) {
      if (name[from] === "<") depth++;
      if (name[from] === ">" && name[from - 1] !== "-" && --depth === 0) break;
    }
    opening.lastIndex = from;
  }
  return abridged + name.slice(from);
}

/**
 * How many of a text's code units fit in so many columns.
 * @param {string} text
 * @param {number} columns
 */
function fittingLength(text, columns) {
  let length = 0;
  for (const character of text) {
    columns -= character.charCodeAt(0) >= FIRST_WIDE_CHARACTER ? 2 : 1;
    if (columns < 0) break;
    length += character.length;
  }
  return length;
}

/**
 * A name loses its template arguments first, then its outer scopes, and then its end.
 * @param {string} name
 * @param {number} columns
 */
export function fit(name, columns) {
  /** @param {string} text */
  const fits = (text) => fittingLength(text, columns) === text.length;
  if (fits(name)) return name;
  if (columns < SHORTEST_CUT) return "";
  let rest = abridge(name);
  if (fits(rest)) return rest;
  for (let inner; (inner = OUTER_SCOPE.exec(rest)?.[1]);) {
    rest = inner;
    if (fits(CUT_MARK + rest)) return CUT_MARK + rest;
  }
  return fits(rest)
    ? rest
    : rest.slice(0, fittingLength(rest, columns - CUT_MARK.length)) + CUT_MARK;
}
