// Shorter forms of names.

const CUT_MARK = "..";
const SHORTEST_CUT = 4;
const SHORTEST_CUT_NAME = 6;
const JAVA_METHOD = /^[^ (:<]* ([^ (:]*\.[^ (:]*)\([^)]*\)/;
const PLACE = /(?:\+0x[^ +]*| \[[^ ]*| \([^ ]*:[^ ]*)$/;
const OUTER_SCOPE =
  /^(?:[\w$*<>-]+|\(anonymous namespace\)|\([\w*]+\))(::|[./])(?!\{|func\d|abi0\b)(.+)$/;
/** Dots divide the scopes of Go and Java, but not those of "libc.so.6" or "parse.isra.0". */
const OTHER_DOTS = /\.(?:\d|so$|cold$)/;
const FIRST_WIDE_CHARACTER = 0x3000;

/**
 * Empties the template arguments: `std::map<int, int>::find` is `std::map<>::find`. A Java method
 * loses its types.
 * @param {string} name
 */
export function abridge(name) {
  if (JAVA_METHOD.test(name)) return name.replace(JAVA_METHOD, "$1");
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
 * @param {string} text
 * @param {number} columns
 */
const fitsIn = (text, columns) => fittingLength(text, columns) === text.length;

/**
 * @param {string} name
 * @param {number} columns
 */
function fitName(name, columns) {
  if (fitsIn(name, columns)) return name;
  let rest = name;
  for (let scope; (scope = OUTER_SCOPE.exec(rest));) {
    if (scope[1] !== "::" && OTHER_DOTS.test(rest)) break;
    rest = scope[2];
    if (fitsIn(CUT_MARK + rest, columns)) return CUT_MARK + rest;
  }
  return fitsIn(rest, columns)
    ? rest
    : rest.slice(0, fittingLength(rest, columns - CUT_MARK.length)) + CUT_MARK;
}

/**
 * A label is abridged first, then loses its outer scopes, and then the end of its name. An offset,
 * line or file after the name stays, since it tells the label from its like.
 * @param {string} label
 * @param {number} columns
 */
export function fit(label, columns) {
  if (fitsIn(label, columns)) return label;
  if (columns < SHORTEST_CUT) return "";
  const name = abridge(label);
  const place = PLACE.exec(name)?.[0] ?? "";
  if (!place || place.length + SHORTEST_CUT_NAME > columns) return fitName(name, columns);
  return fitName(name.slice(0, -place.length), columns - place.length) + place;
}
