// The middle column: a page of memories, or the hits of the query as it is typed.

import { call, coalesced } from "./api.js";
import { showDetail } from "./detail.js";
import { byId, draw, h } from "./dom.js";
import {
  byline, capitalised, counted, empty, failure, icon, marked, number, saysOnly,
} from "./parts.js";
import { href, memoryHref, route } from "./route.js";

const PAGE = 50;
const HITS = 20;

const rows = byId("rows");
let listed = null;
let offset = 0;

export const showList = coalesced(async () => {
  const { view, store, tag, where } = route();
  const query = byId("query").value.trim();
  const wanted = JSON.stringify([view, store, tag, where, query]);
  if (wanted !== listed) offset = rows.scrollTop = 0;
  listed = wanted;
  byId("place").textContent =
    where || (tag ? `#${tag}` : capitalised(store || view || "all memories"));
  const filter = { store, tag: tag && [tag], where };
  let hits = [];
  rows.ariaBusy = true;
  try {
    if (query) hits = await search(query, { ...filter, include_archived: view === "archive" });
    else if (view === "archive") await browse("archived", {});
    else await browse("list", filter);
  } catch (error) {
    byId("count").textContent = "";
    draw(rows, error.message, failure);
  }
  rows.ariaBusy = false;
  markOpenRow();
  showDetail(hits);
});

/** The open row is the list's one stop for Tab; the arrow keys reach the others. */
export function markOpenRow() {
  const links = [...rows.querySelectorAll(".row")];
  const open = links.find((link) => link.dataset.key === route().id);
  for (const link of links) {
    link.ariaCurrent = link === open;
    link.tabIndex = link === (open ?? links[0]) ? 0 : -1;
  }
}

async function browse(operation, filter) {
  const page = await call(operation, { ...filter, limit: PAGE, offset });
  if (offset > 0 && offset >= page.total) return turnTo(Math.max(offset - PAGE, 0));
  byId("count").textContent = counted(page.total, "memory", "memories");
  draw(rows, [listed, offset, page], () => [
    page.memories.map((memory) => row(memory, memory.content)),
    page.total > PAGE && pager(page.total),
    !page.total && (operation === "archived"
      ? empty("archive", "Nothing is archived", "What you archive stays here, to be restored.")
      : empty("all", "No memories here yet", "Add one, or let an agent save some.")),
  ]);
}

async function search(query, filter) {
  const result = await call("search", { query, limit: HITS, ...filter });
  const { hits, conflicts, notices } = result;
  byId("count").textContent = counted(hits.length, "hit");
  const disputed = new Set(conflicts.flatMap(({ memories }) => memories.map(({ id }) => id)));
  draw(rows, [listed, result], () => [
    conflicts.map(conflictBanner),
    notices.map((notice) => h("p.notice", {}, notice)),
    hits.map((hit) =>
      row(hit.memory, hit.passage, query, [
        disputed.has(hit.memory.id) &&
          h("span.badge.alarm", {}, hit.outdated_by ? "outdated" : "conflict"),
        hit.personal && h("span.badge", {}, "personal"),
        hit.missing_files.length > 0 &&
          h("span.badge", { title: hit.missing_files.join(", ") }, "file missing"),
        hit.left_file && h("span.badge", { title: hit.left_file }, "left its file"),
        h(hit.weak ? "span.badge" : "span.badge.score", { title: "Score" },
          `${hit.weak ? "weak " : ""}${hit.score.toFixed(2)}`),
      ])),
  ]);
  return hits;
}

function row(memory, text, query = "", badges = []) {
  return h("a.row", { href: memoryHref(memory.id), "data-key": memory.id },
    h("div.headline", {},
      h("strong", { dir: "auto" }, marked(memory.title, query)),
      memory.archived_at && h("span.badge", {}, "archived"),
      badges),
    !saysOnly(text, memory.title) &&
      h(query ? "p.passage" : "p", { dir: "auto" }, marked(text, query)),
    byline(memory, memory.tags.slice(0, 3).map((tag) => h("span", {}, `#${tag}`))));
}

function conflictBanner({ sentences }) {
  return h("a.banner", { href: href({ view: "inbox" }) },
    icon("conflict"),
    h("div", {},
      h("strong", {}, "These disagree. Decide in the inbox"),
      sentences.map((sentence) => h("q", {}, sentence))));
}

function pager(total) {
  const button = (label, start) =>
    h("button", {
      "data-key": label,
      disabled: start < 0 || start >= total,
      onclick: () => turnTo(start),
    }, label);
  return h("div.pager", {},
    button("Newer", offset - PAGE),
    `${number(offset + 1)}–${number(Math.min(offset + PAGE, total))}`,
    button("Older", offset + PAGE));
}

function turnTo(start) {
  offset = start;
  rows.scrollTop = 0;
  showList();
}
