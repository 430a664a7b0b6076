// The right column: one memory's text, why it ranks where it does, its decay and its history.

import { change } from "./actions.js";
import { call, coalesced } from "./api.js";
import { decayPlot } from "./decay.js";
import { byId, draw, h } from "./dom.js";
import { openEditor } from "./editor.js";
import { byline, capitalised, counted, empty, failure, icon, meter, when } from "./parts.js";
import { href, memoryHref, route } from "./route.js";

const EDITABLE = ["content", "title", "when", "tags", "store", "source", "importance", "metadata"];

const pane = byId("detail");
let hits = [];

/** Without `latestHits`, those of the last call still stand. */
export function showDetail(latestHits = hits) {
  hits = latestHits;
  return load();
}

const load = coalesced(async () => {
  const { id } = route();
  if (pane.dataset.id !== (id ?? "")) pane.scrollTop = 0;
  pane.dataset.id = id ?? "";
  if (!id) {
    const advice = "Its text, history and decay appear here.";
    return draw(pane, null, () => empty("all", "Choose a memory", advice));
  }
  try {
    const { memory, versions, decay, personal } = await call("detail", { id });
    const rank = hits.findIndex((hit) => hit.memory.id === id);
    const ranking = rank >= 0 && figures(hits[rank]);
    const drew = draw(pane, [memory, rank, ranking, hits[rank]?.passage, route()], () => [
      toolbar(memory),
      memory.archived_at && archiveNote(memory),
      h("h2", { dir: "auto" }, memory.title),
      byline(memory,
        h("span", {}, `importance ${memory.importance}`),
        h("span", {}, counted(memory.access_count, "use")),
        personal && h("span.badge", {}, "personal"),
        h("code", {}, memory.id)),
      h("div.text", { dir: "auto" }, withPassage(memory.content, hits[rank]?.passage)),
      memory.when && h("p.muted", { dir: "auto" }, `When: ${memory.when}`),
      h("div.tags", {}, memory.tags.map(tagLink), Object.entries(memory.metadata).map(metadataLink)),
      ranking && section(`Why it ranks #${rank + 1}`, explanation(ranking)),
      section("Decay", decayPlot(memory, decay)),
      section("History", history([...versions, memory])),
    ]);
    const passage = drew && pane.querySelector(".text mark");
    if (passage) passage.parentElement.scrollTop = passage.offsetTop - 48;
  } catch (error) {
    draw(pane, [error.message, route()], () => [backLink(), failure(error.message)]);
  }
});

const section = (heading, body) => h("section", {}, h("h3", {}, heading), body);
const tagLink = (tag) => h("a", { href: href({ tag: tag.toLowerCase() }) }, `#${tag}`);
function metadataLink([key, value]) {
  return h("a", { href: href({ where: JSON.stringify({ [key]: value }) }) }, `${key} = ${value}`);
}
const backLink = () => h("a.back", { href: href({ ...route(), id: null }) }, icon("back"), "Back");

function toolbar(memory) {
  if (memory.kind !== "memory") {
    return h("div.toolbar", {}, backLink(),
      h("span.muted", {}, "Part of the project's state: change it with `uasek-vec`."));
  }
  const { id, store } = memory;
  const button = (key, symbol, label, onclick) =>
    h("button", { "data-key": key, onclick }, icon(symbol), label);
  return h("div.toolbar", {},
    backLink(),
    button("edit", "edit", "Edit", () => openEditor(memory)),
    store !== "vault" && button("vault", "vault", "Move to vault", () =>
      change("edit", { id, store: "vault" }, "Moved to the vault.", ["edit", { id, store }])),
    memory.archived_at
      ? button("shelve", "restore", "Restore", () => change("restore", { id }, "Restored."))
      : button("shelve", "archive", "Archive", () =>
        change("forget", { id }, "Archived.", ["restore", { id }])));
}

function archiveNote({ archived_at, archive_reason, replaced_by }) {
  return h("p.notice", {},
    "Archived on ", when(archived_at), ". ", archive_reason, " ",
    replaced_by && h("a", { href: memoryHref(replaced_by) }, "See what replaced it"));
}

function withPassage(content, passage) {
  const start = passage && passage.trim() !== content.trim() ? content.indexOf(passage) : -1;
  if (start < 0) return content;
  return [content.slice(0, start), h("mark", {}, passage), content.slice(start + passage.length)];
}

/** Rounded as they are shown, since decay moves a score a little with every search. */
function figures({ score, relevance, decay, factors }) {
  const rounded = (numbers) =>
    Object.entries(numbers).map(([name, value]) => [name, value.toFixed(2)]);
  const shares = { score, relevance, decay };
  return [rounded(shares), rounded(factors).filter(([name]) => !(name in shares))];
}

/** The shares run from 0 to 1. Each factor has a scale of its own, so it gets no bar. */
function explanation([shares, factors]) {
  const figure = (name, ...value) => h("div", {}, h("dt", {}, capitalised(name)), h("dd", {}, value));
  return [
    h("dl.shares", {}, shares.map(([name, value]) => figure(name, value, meter(value)))),
    h("dl.factors", {}, factors.map(([name, value]) => figure(name, value))),
  ];
}

function history(versions) {
  const steps = versions.map((version, place) =>
    h("li", {},
      h("details", {},
        h("summary", { "data-key": `version ${place}` },
          h("span", {}, place ? difference(versions[place - 1], version) : "Saved"),
          when(version.updated_at, { withTime: true })),
        h("strong", {}, version.title),
        h("div.text", { dir: "auto" }, version.content))));
  return h("ol.history", { reversed: true }, steps.reverse());
}

function difference(before, after) {
  if (before.archived_at !== after.archived_at) return after.archived_at ? "Archived" : "Restored";
  const changed = EDITABLE.filter((field) =>
    JSON.stringify(before[field]) !== JSON.stringify(after[field]));
  if (String(changed) === "store") return `Moved from ${before.store} to ${after.store}`;
  return `Changed ${changed.join(", ")}`;
}
