// The middle column: a page of memories, or of the hits of the query.

import { call, coalesced } from "../shared/api.js";
import { byId, draw, h } from "../shared/dom.js";
import {
  badge, byline, capitalised, counted, countedMemories, empty, failure, icon, marked, number, pager, personalBadge,
} from "../shared/parts.js";
import { go, href, isPage, memoryHref, pageNumber, route } from "../shared/route.js";
import { showDetail } from "./detail.js";
import { selectAll, selected, selectionBar, tick } from "./selection.js";

const PAGE = 50;
const HITS = 20;
const MOST_HITS = 1000;
const BRIEF_CHARACTERS = 80; // Such a memory is its own headline.
const SHELVES = {
  notes: ["All memories", "all", "No memories here yet", "Add one, or let an agent save some."],
  archive: ["Archive", "archive", "Nothing is archived", "What you archive stays here, to be restored."],
  outdated: ["Outdated", "done", "Nothing is outdated", "A note shows here once a newer one contradicts it."],
  missing: ["Missing files", "done", "No file is missing", "A note shows here when a file that it names has gone."],
};

const rows = byId("rows");
let shown = { rows: [] };
let [listed, selectedIn] = [null, null];

export const showList = coalesced(async () => {
  if (isPage()) return;
  const { view, store, tag, where, q = "" } = route();
  const [query, wanted] = [q.trim(), href({ ...route(), id: null })];
  const filter = { store, tag: tag && [tag], where };
  const shelf = Object.hasOwn(SHELVES, view) ? view : store || tag || where ? null : "notes";
  rows.ariaBusy = wanted !== listed;
  const found = await (query ? search(query, { ...filter, include_archived: view === "archive" }) : browse(shelf, filter))
    .catch((error) => ({ rows: [], problem: error.message }));
  if (wanted !== href({ ...route(), id: null })) return; // The next run is on its way.
  if (found.lastPage < pageNumber()) return go({ ...route(), page: found.lastPage }, { replace: true });
  if (selectedIn !== (selectedIn = href({ ...route(), id: null, page: null }))) selected.clear();
  shown = { ...found, query, name: where || (tag ? `#${tag}` : store ? capitalised(store) : SHELVES[shelf][0]) };
  drawList();
  if (wanted !== listed) rows.scrollTop = 0;
  [listed, rows.dataset.query] = [wanted, query];
  rows.ariaBusy = false;
  showDetail(found.hits ?? []);
});

async function browse(shelf, filter) {
  const first = (pageNumber() - 1) * PAGE;
  const { rows, total, notices } = await call("rows", { ...filter, shelf, limit: PAGE, offset: first });
  return {
    rows,
    notices,
    count: countedMemories(total),
    lastPage: Math.ceil(total / PAGE) || 1,
    paging: [{ first, count: rows.length, hasMore: first + PAGE < total }, ["Newer", "Older"]],
    nothing: SHELVES[shelf ?? "notes"].slice(1),
  };
}

async function search(query, filter) {
  const first = (pageNumber() - 1) * HITS;
  const limit = Math.min(first + HITS + 1, MOST_HITS);
  const { hits, conflicts, notices } = await call("search", { query, limit, ...filter });
  const [rows, hasMore] = [hits.slice(first, first + HITS), hits.length > first + HITS];
  return {
    rows,
    hits,
    notices,
    conflicts: conflicts.filter(({ memories }) => memories.some(({ id }) => rows.some((hit) => !hit.weak && hit.memory.id === id))),
    count: hasMore ? `over ${number(first + HITS)} hits` : counted(hits.length, "hit"),
    lastPage: Math.ceil(hits.length / HITS) || 1,
    paging: [{ first, count: rows.length, hasMore }, ["Better", "Further"]],
    nothing: ["all", "Nothing matches", "Try other words, or another place."],
  };
}

export function drawList() {
  const { problem, conflicts = [], notices = [], paging, nothing } = shown;
  const memories = shown.rows.map(({ memory }) => memory);
  const changeable = memories.filter(({ kind }) => kind === "memory");
  const disputed = new Set(conflicts.flatMap((each) => each.memories.map(({ id }) => id)));
  // The open row is the list's one stop for Tab; the arrow keys reach the others.
  const tabStop = memories.find(({ id }) => id === route().id) ?? memories[0];
  draw(byId("caption"),
    selectAll(changeable, drawList),
    selected.size
      ? selectionBar(drawList)
      : [h("h1", { id: "place" }, shown.name), h("span", { id: "count", role: "status" }, shown.count)]);
  draw(rows,
    problem && failure(problem),
    conflicts.map(conflictBanner),
    notices.map((notice) => h("p.notice", {}, notice)),
    shown.rows.map((each) => h("div.item", { "data-key": each.memory.id },
      each.memory.kind === "memory" && tickBox(each.memory, changeable),
      row(each, disputed.has(each.memory.id), each.memory === tabStop))),
    paging && pager(...paging),
    nothing && !memories.length && empty(...nothing));
}

const tickBox = (memory, among) => h("input.pick", {
  type: "checkbox",
  tabindex: -1,
  "aria-label": `Select ${memory.title}`,
  checked: selected.has(memory.id),
  onclick: (event) => (tick(memory, among, event.shiftKey), drawList()),
});

function row(found, isDisputed, isTabStop) {
  const { memory, passage: text = memory.content, score, weak } = found;
  const { query } = shown;
  const isOpen = memory.id === route().id;
  const words = withoutMarkup(text);
  const isBrief = text === memory.content && words.length <= BRIEF_CHARACTERS && words.startsWith(memory.title);
  const rest = query || !text.includes("\n") || withoutMarkup(text.split("\n")[0]) !== memory.title
    ? words
    : words.slice(memory.title.length);
  return h("a.row", { href: memoryHref(memory.id), "data-key": memory.id, "aria-current": String(isOpen), tabindex: isTabStop ? 0 : -1 },
    h("div.headline", {},
      h("strong", { dir: "auto" }, marked(isBrief ? words.replace(/[.。]$/, "") : memory.title, query)),
      memory.archived_at
        ? badge(memory.replaced_by ? "replaced" : "archived")
        : (found.outdated_by || isDisputed) && h("span.badge.alarm", {}, found.outdated_by ? "outdated" : "conflict"),
      found.missing_files.length > 0 && h("span.badge.alarm", { title: found.missing_files.join(", ") }, "file missing"),
      found.left_file && badge("left its file", found.left_file),
      found.personal && personalBadge(),
      memory.private && badge("private", "Captured, and not kept yet"),
      query && h(weak ? "span.badge" : "span.badge.score", { title: "Score" }, `${weak ? "weak " : ""}${score.toFixed(2)}`)),
    !isBrief && h(query ? "p.passage" : "p", { dir: "auto" }, marked(rest, query)),
    byline(memory, memory.tags.slice(0, 3).map((tag) => h("span", {}, `#${tag}`))));
}

const withoutMarkup = (text) =>
  text.replace(/^(#+ |```.*)|`|\*\*(?=[^\s*/])|(?<=[^\s*/])\*\*/gm, "").trim();

function conflictBanner({ sentences }) {
  return h("a.banner", { href: href({ view: "inbox" }) },
    icon("conflict"),
    h("div", {},
      h("strong", {}, "These disagree. Decide in the inbox"),
      sentences.map((sentence) => h("q", {}, sentence))));
}
