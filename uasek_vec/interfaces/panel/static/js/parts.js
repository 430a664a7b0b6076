// Small pieces that several views share.

import { h, svg } from "./dom.js";

export const STORES = {
  core: "Lasting constraints and preferences",
  episodic: "What happened in a run",
  semantic: "Entities, relations and domain knowledge",
  procedural: "Reusable procedures and templates",
  vault: "Kept for good: it never fades",
};

const ICONS = {
  all: "M4 6h16M4 12h16M4 18h10",
  inbox: "M3 13h5l2 3h4l2-3h5M6 5h12l3 8v6H3v-6z",
  archive: "M3 5h18v4H3zM5 9v10h14V9M10 13h4",
  vault: "M5 11h14v9H5zM8 11V8a4 4 0 0 1 8 0v3",
  edit: "M4 20l1-5L16 4l4 4L9 19zM13 7l4 4",
  restore: "M9 5 4 10l5 5M4 10h11a4.5 4.5 0 0 1 0 9h-3",
  back: "M14 6l-6 6 6 6",
  conflict: "M12 4 2 20h20zM12 10v4M12 17v.1",
  done: "M5 13l5 5L20 7",
  tag: "M10 4 8 20M16 4l-2 16M5 9h15M4 15h15",
};

export const icon = (name) =>
  svg("svg.icon", { viewBox: "0 0 24 24", "aria-hidden": true }, svg("path", { d: ICONS[name] }));

export const number = (count) => count.toLocaleString("en");
export const counted = (count, one, many = `${one}s`) =>
  `${number(count)} ${count === 1 ? one : many}`;
export const capitalised = (text) => text[0].toUpperCase() + text.slice(1).replaceAll("_", " ");

const DAY = new Intl.DateTimeFormat(undefined, { dateStyle: "medium" });
const MOMENT = new Intl.DateTimeFormat(undefined, { dateStyle: "medium", timeStyle: "short" });

export function when(instant, { withTime = false } = {}) {
  const date = new Date(instant);
  const attributes = { datetime: date.toISOString(), title: MOMENT.format(date) };
  return h("time", attributes, (withTime ? MOMENT : DAY).format(date));
}

/** A short memory's title is all of its text, which need not be shown twice. */
export const saysOnly = (text, title) => text.trim().replace(/[.。]$/, "") === title;

export const dot = (store) => h("span.dot", { "data-store": store });

/** Store or kind, date and source, then anything else, on one line. */
export function byline(memory, ...more) {
  const kind = memory.kind === "memory" ? memory.store : memory.kind;
  return h("div.byline", {},
    h("span.store", {}, dot(kind), capitalised(kind)),
    when(memory.created_at),
    h("span", {}, memory.source),
    more);
}

export function meter(fraction) {
  const fill = h("span", {});
  fill.style.width = `${100 * fraction}%`;
  return h("span.meter", { "aria-hidden": true }, fill);
}

export const empty = (name, heading, advice) =>
  h("div.empty", {}, icon(name), h("strong", {}, heading), h("p", {}, advice));

export const failure = (message) => h("p.error", { role: "alert" }, message);

/** `text`, with the words of `query` marked. */
export function marked(text, query) {
  const words = query.match(/\p{Script=Han}{1,2}|[\p{L}\p{N}]{3,}/gu)?.slice(0, 30);
  if (!words) return text;
  const wordStart = String.raw`(?:(?<![\p{L}\p{N}])|(?<=\p{Script=Han})|(?=\p{Script=Han}))`;
  const longestFirst = words.sort((a, b) => b.length - a.length).join("|");
  return text
    .split(new RegExp(`${wordStart}(${longestFirst})`, "giu"))
    .map((piece, place) => (place % 2 ? h("mark", {}, piece) : piece));
}
