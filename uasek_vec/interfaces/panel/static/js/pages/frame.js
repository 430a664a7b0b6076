// What the full-width pages share. Each page has `read()`, and `parts(found)` to draw what was read.
// One that keeps state also has `enter()`, to start afresh, and `take(found)` for each reading.

import { h } from "../shared/dom.js";
import { when } from "../shared/parts.js";

const LONG_DAY = new Intl.DateTimeFormat(undefined, { dateStyle: "full" });

export const redraw = () => dispatchEvent(new Event("pagechange"));

export const heading = (title, about) => h("header.title", {}, h("h1", {}, title), h("p.muted", {}, about));

/** `items`, which are newest first, under their days. */
export function timeline(items, momentOf, entry) {
  const days = Map.groupBy(items, (item) => new Date(momentOf(item)).toDateString());
  return [...days].map(([day, within]) =>
    h("section.day", { "data-key": day },
      h("h2", {}, when(momentOf(within[0]), LONG_DAY)),
      h("ol.timeline", {}, within.map(entry))));
}
