// What differs between two texts.

import { h } from "./dom.js";

const MOST_CELLS = 2_000_000;
const CONTEXT_CHARACTERS = 160;
const WORD = /\p{Script=Han}|(?:(?!\p{Script=Han})[\p{L}\p{N}\p{M}_])+|\s+|./gsu;

export const linesOf = (text) => text.match(/[^\r\n]*(?:\r\n?|\n)|[^\r\n]+/g) ?? [];

/** For each piece of `after`, the place of the same piece in `before`, or -1. */
export function aligned(before, after) {
  const places = after.map(() => -1);
  let [start, lastOld, lastNew] = [0, before.length, after.length];
  while (start < lastOld && start < lastNew && before[start] === after[start]) places[start] = start++;
  while (lastOld > start && lastNew > start && before[lastOld - 1] === after[lastNew - 1]) {
    places[--lastNew] = --lastOld;
  }
  const [rows, width] = [lastOld - start, lastNew - start + 1];
  if (rows * width > MOST_CELLS) return places;
  // The length of the longest common subsequence from each pair of places on.
  const longest = new Uint16Array((rows + 1) * width);
  const same = (row, column) => before[start + row] === after[start + column];
  for (let row = rows - 1; row >= 0; row--) {
    for (let column = width - 2; column >= 0; column--) {
      const at = row * width + column;
      longest[at] = same(row, column) ? longest[at + width + 1] + 1 : Math.max(longest[at + width], longest[at + 1]);
    }
  }
  for (let row = 0, column = 0; row < rows && column < width - 1;) {
    if (same(row, column)) places[start + column++] = start + row++;
    else if (longest[(row + 1) * width + column] >= longest[row * width + column + 1]) row++;
    else column++;
  }
  return places;
}

/** Runs of [what the old has, what the new has], which are equal where nothing changed. */
function runs(before, after, split) {
  const [old, now] = [split(before), split(after)];
  const found = [];
  let [oldFrom, newFrom] = [0, 0];
  function add(one, other) {
    const last = found.at(-1);
    if (last && (last[0] === last[1]) === (one === other)) found[found.length - 1] = [last[0] + one, last[1] + other];
    else if (one || other) found.push([one, other]);
  }
  [...aligned(old, now), old.length].forEach((oldPlace, place) => {
    if (oldPlace < 0) return;
    if (oldPlace > oldFrom || place > newFrom) add(old.slice(oldFrom, oldPlace).join(""), now.slice(newFrom, place).join(""));
    if (place < now.length) add(now[place], now[place]);
    [oldFrom, newFrom] = [oldPlace + 1, place + 1];
  });
  return found;
}

/** Lines first, so that a long text costs only what changed in it. A shared space parts nothing. */
function wordRuns(before, after) {
  const words = (text) => text.match(WORD) ?? [];
  const fine = runs(before, after, linesOf).flatMap(([one, other]) => (one === other ? [[one, other]] : runs(one, other, words)));
  const joined = [];
  for (const [one, other] of fine) {
    const [change, gap] = joined.slice(-2);
    if (one !== other && gap?.[0] === " " && gap[1] === " " && change[0] !== change[1]) {
      joined.splice(-2, 2, [`${change[0]} ${one}`, `${change[1]} ${other}`]);
    } else joined.push([one, other]);
  }
  return joined;
}

function shortened(text) {
  if (text.length < 3 * CONTEXT_CHARACTERS) return text;
  const start = text.slice(0, CONTEXT_CHARACTERS).replace(/\s\S*$/, "");
  const end = text.slice(-CONTEXT_CHARACTERS).replace(/^\S*\s/, "");
  return [start, h("span.muted", {}, " […] "), end];
}

/** The two texts, each with what the other lacks marked. */
export function sideBySide(before, after) {
  const found = wordRuns(before, after);
  return ["del", "ins"].map((tag, side) =>
    found.map((run) => (run[0] === run[1] ? shortened(run[0]) : run[side] && h(tag, {}, run[side]))));
}

/** One text, with what went and what came. */
export const inline = (before, after) =>
  h("div.text.inline", { dir: "auto" }, wordRuns(before, after).map(([one, other]) =>
    (one === other ? shortened(one) : [one && h("del", {}, one), other && h("ins", {}, other)])));

/** Two texts in columns, each under its heading. */
export function compared(headings, before, after) {
  return h("div.sides", {}, sideBySide(before, after).map((text, place) =>
    h("div.side", {}, headings[place], h("blockquote.text", { dir: "auto" }, text))));
}
