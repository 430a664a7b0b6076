// The right column: one memory's text, what may no longer hold, its rank, decay and history.

import { change } from "../shared/actions.js";
import { call, coalesced } from "../shared/api.js";
import { compared } from "../shared/diff.js";
import { byId, draw, h } from "../shared/dom.js";
import { byline, capitalised, counted, empty, failure, icon, meter, personalBadge, quoted, when } from "../shared/parts.js";
import { archive, drop, edit, keep, restore } from "../shared/plans.js";
import { href, memoryHref, route } from "../shared/route.js";
import { decayPlot } from "./decay.js";
import { openEditor } from "./editor.js";
import { history } from "./history.js";
import { asWritten, rendered } from "./markdown.js";

const pane = byId("detail");
let hits = [];
let showsSource = false;

/** Without `latestHits`, those of the last call still stand. */
export function showDetail(latestHits = hits) {
  hits = latestHits;
  return load();
}

const load = coalesced(async () => {
  const { id, space } = route();
  const key = JSON.stringify([space, id]);
  const isAnother = pane.dataset.shown !== key;
  pane.ariaBusy = isAnother; // Its buttons are still those of the last one.
  const content = id
    ? await call("detail", { id }).then(parts, (error) => [backLink(), failure(error.message)])
    : empty("all", "Choose a memory", "Its text, history and decay appear here.");
  pane.ariaBusy = false;
  draw(pane, h("div", { "data-key": key }, content));
  pane.dataset.shown = key;
  if (isAnother) {
    pane.scrollTop = 0;
    pane.querySelector(".matched")?.scrollIntoView({ block: "nearest" });
  }
});

function parts(found) {
  const { memory, versions, decay, personal, blocks, newer, replaced } = found;
  const rank = hits.findIndex((hit) => hit.memory.id === memory.id);
  const passage = hits[rank]?.passage;
  const section = (heading, ...body) => h("section", { "data-key": heading }, h("h3", {}, heading), body);
  return [
    toolbar(memory, blocks),
    h("h2", { dir: "auto" }, memory.title),
    byline(memory,
      h("span", {}, `importance ${memory.importance}`),
      h("span", {}, counted(memory.access_count, "use")),
      h("code", {}, memory.id),
      personal && personalBadge()),
    notices(found),
    blocks && !showsSource ? rendered(blocks, memory, passage) : asWritten(memory.content, passage),
    memory.when && h("p.muted", { dir: "auto" }, `When it matters: ${memory.when}`),
    h("div.tags", {}, memory.tags.map(tagLink), Object.entries(memory.metadata).map(metadataLink)),
    newer && section(memory.archived_at ? "What replaced it" : "What outdates it", beside(memory, newer)),
    replaced.length > 0 && section("What it replaced", replaced.map((older) => beside(older, memory))),
    rank >= 0 && section(`Why it ranks #${rank + 1}`, explanation(hits[rank])),
    section("History", history([...versions, memory])),
    section("Decay", decayPlot(memory, decay)),
  ];
}

const tagLink = (tag) => h("a", { href: href({ tag: tag.toLowerCase() }) }, `#${tag}`);
function metadataLink([key, value]) {
  return h("a", { href: href({ where: JSON.stringify({ [key]: value }) }) }, `${key} = ${value}`);
}
const backLink = () => h("a.back", { href: href({ ...route(), id: null }) }, icon("back"), "Back");

function toolbar(memory, blocks) {
  if (memory.kind !== "memory") {
    return h("div.toolbar", {}, backLink(),
      h("span.muted", {}, "Part of the project's state, which is not changed here."));
  }
  const button = (key, symbol, label, onclick) => h("button", { "data-key": key, onclick }, icon(symbol), label);
  const toVault = edit(memory, { store: "vault" }, `Moved ${quoted(memory)} to the vault.`);
  function toggleSource() {
    showsSource = !showsSource;
    load();
  }
  return h("div.toolbar", {},
    backLink(),
    button("edit", "edit", "Edit", () => openEditor(memory)),
    memory.archived_at
      ? button("shelve", "restore", "Restore", () => change([restore(memory)]))
      : button("shelve", "archive", "Archive", () => change([archive(memory)])),
    memory.store !== "vault" && button("vault", "vault", "Move to vault", () => change([toVault])),
    blocks && h("button.quiet", { "aria-pressed": String(showsSource), onclick: toggleSource }, "Source"));
}

function notices({ memory, newer, missing_files, renamed_files, left_file }) {
  const notice = (key, ...content) => h("div.notice", { "data-key": key }, content);
  const warning = (key, symbol, ...content) => h("div.banner", { "data-key": key }, icon(symbol), h("div", {}, content));
  const file = (path) => h("div", {}, h("code", {}, path),
    Object.hasOwn(renamed_files, path) ? [" is now ", h("code", {}, renamed_files[path])] : " has gone");
  return h("div.notices", {},
    memory.archived_at && notice("archived", "Archived on ", when(memory.archived_at), ". ",
      newer ? ["Replaced by ", h("a", { href: memoryHref(newer.id) }, quoted(newer)), "."] : memory.archive_reason),
    !memory.archived_at && newer && warning("outdated", "outdated",
      "Outdated by ", h("a", { href: memoryHref(newer.id) }, quoted(newer)), ". ",
      h("a", { href: href({ view: "inbox" }) }, "Decide in the inbox")),
    missing_files.length > 0 && warning("files", "missing", missing_files.map(file)),
    left_file && warning("left", "missing", h("code", {}, left_file), " no longer has this line."),
    memory.private && notice("private",
      h("span", {}, "Captured from a conversation, and private until you keep it.",
        memory.expires_at && !memory.archived_at && [" It is archived on ", when(memory.expires_at), "."]),
      h("button", { onclick: () => drop([memory]).then((plan) => plan && change([plan])) }, "Drop"),
      h("button", { onclick: () => change([keep([memory])]) }, "Keep")));
}

function beside(older, newer) {
  const heading = (label, memory) =>
    h("div.byline", {}, h("a", { href: memoryHref(memory.id) }, label), when(memory.created_at), h("span", {}, memory.source));
  return h("div.card", {}, compared([heading("Older", older), heading("Newer", newer)], older.content, newer.content));
}

/** The shares run from 0 to 1. Each factor has a scale of its own, so it gets no bar. */
function explanation({ score, relevance, decay, factors }) {
  const shares = { score, relevance, decay };
  const figure = ([name, value]) =>
    h("div", {}, h("dt", {}, capitalised(name)), h("dd", {}, value.toFixed(2), name in shares && meter(value)));
  return [
    h("dl.shares", {}, Object.entries(shares).map(figure)),
    h("dl.factors", {}, Object.entries(factors ?? {}).filter(([name]) => !(name in shares)).map(figure)),
  ];
}
