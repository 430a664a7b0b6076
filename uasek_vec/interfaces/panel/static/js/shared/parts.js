// Small pieces that several views share.

import { h, svg } from "./dom.js";
import { href, pageNumber, route } from "./route.js";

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
  close: "M6 6l12 12M18 6 6 18",
  captured: "M4 5h16v11h-9l-4 4v-4H4z",
  journal: "M5 6h14v14H5zM5 10h14M9 4v4M15 4v4",
  offers: "M21 4 3 11l7 3 3 7zM21 4 10 14",
  activity: "M12 4a8 8 0 1 0 0 16 8 8 0 0 0 0-16M12 8v4l3 2",
  outdated: "M7 4h10M7 20h10M8 4c0 6 8 10 8 16M16 4c0 6-8 10-8 16",
  missing: "M6 3h8l4 4v14H6zM10 12l4 4M14 12l-4 4",
  tag: "M10 4 8 20M16 4l-2 16M5 9h15M4 15h15",
};

export const icon = (name) =>
  svg("svg.icon", { viewBox: "0 0 24 24", "aria-hidden": true }, svg("path", { d: ICONS[name] }));

export const number = (count) => count.toLocaleString("en");
export const counted = (count, one, many = `${one}s`) =>
  `${number(count)} ${count === 1 ? one : many}`;
export const countedMemories = (count) => counted(count, "memory", "memories");
export const capitalised = (text) => text[0].toUpperCase() + text.slice(1).replaceAll("_", " ");

const DAY = new Intl.DateTimeFormat(undefined, { dateStyle: "medium" });
export const MOMENT = new Intl.DateTimeFormat(undefined, { dateStyle: "medium", timeStyle: "short" });
export const TIME = new Intl.DateTimeFormat(undefined, { timeStyle: "short" });

export function when(instant, format = DAY) {
  const date = new Date(instant);
  const attributes = { datetime: date.toISOString(), title: MOMENT.format(date) };
  return h("time", attributes, format.format(date));
}

export const quoted = ({ title }) => `“${title}”`;

export const badge = (text, title) => h("span.badge", { title }, text);
export const personalBadge = () => badge("personal", "It holds in every project");

export const checkbox = (label, checked, onchange) =>
  h("input.pick", { type: "checkbox", "aria-label": label, checked, onchange });

/** Links to the pages on either side. */
export function pager({ first, count, hasMore }, [back, on]) {
  const page = pageNumber();
  const link = (label, to, isThere) =>
    h("a.button", { "data-key": label, href: isThere && href({ ...route(), page: to > 1 && to }) }, label);
  return (page > 1 || hasMore) && h("nav.pager", { "aria-label": "Pages" },
    link(back, page - 1, page > 1),
    `${number(first + 1)}–${number(first + count)}`,
    link(on, page + 1, hasMore));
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
  const fill = svg("rect", { width: `${100 * Math.max(fraction, 0)}%`, height: "100%" });
  return svg("svg.meter", { "aria-hidden": true }, fill);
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
