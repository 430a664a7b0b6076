// Everything that waits for the user: conflicts, candidates and the pending reflection.

import { change } from "./actions.js";
import { call } from "./api.js";
import { byId, draw, h } from "./dom.js";
import { byline, counted, empty, failure, number, saysOnly } from "./parts.js";
import { reflectionCard } from "./reflection.js";
import { href } from "./route.js";

const MOST_CARDS = 25;

/** Returns how many decisions are waiting. */
export async function showInbox() {
  const counts = await Promise.all([
    load("conflicts.list", "conflicts", ({ conflicts, duplicates }) => {
      group("duplicates", "Likely duplicates", duplicates, duplicateCard);
      return group("conflicts", "Conflicts", conflicts, conflictCard, dismissAll);
    }),
    load("candidates.list", "candidates", ({ candidates, replacing = {} }) =>
      group("candidates", "Proposed by sub-agents", candidates,
        (memory) => candidateCard(memory, replacing[memory.id] ?? []))),
    load("reflections.pending", "reflection", ({ pending }) =>
      group("reflection", "Reflection", pending ? [pending] : [], reflectionCard)),
  ]);
  const waiting = counts.reduce((sum, count) => sum + count);
  draw(byId("waiting"), waiting, () => waiting
    ? `${counted(waiting, "thing waits", "things wait")} for you.`
    : empty("done", "Nothing waits for you", "Conflicts, candidates and reflections arrive here."));
  return waiting;
}

/** A part that fails needs the user too, and does not take the others with it. */
function load(operation, id, show) {
  return call(operation).then(show, (error) => {
    draw(byId(id), error.message, failure);
    return 1;
  });
}

function group(id, heading, items, card, forAll) {
  const first = items.slice(0, MOST_CARDS);
  const more = items.length - first.length;
  draw(byId(id), [first, more], () => first.length > 0 && [
    h("h2", {}, heading),
    first.map(card),
    more > 0 && h("p.muted", {}, `${number(more)} more will follow as you decide these.`),
    items.length > 1 && forAll?.(items.length),
  ]);
  return items.length;
}

function dismissAll(count) {
  const undo = ["conflicts.reopen", {}];
  return h("p", {}, h("button", {
    "data-key": "dismiss",
    onclick: () => change("conflicts.dismiss", { all: true }, "Kept both sides of each.", undo),
  }, `Dismiss all ${number(count)}`));
}

const conflictCard = ({ memories, sentences, reason }) => pairCard(memories, sentences, reason);
const duplicateCard = ({ memories }) =>
  pairCard(memories, memories.map(({ content }) => content), "These seem to say the same.");

function pairCard(memories, sentences, reason) {
  const ids = memories.map(({ id }) => id);
  const undo = ["conflicts.undo", { one: ids[0], other: ids[1] }];
  const button = (label, decision, message) =>
    h("button", {
      "data-key": JSON.stringify(decision),
      onclick: () => change("conflicts.resolve", decision, message, undo),
    }, label);
  const side = (memory, place) =>
    h("div.side", {},
      h("a", { href: href({ id: memory.id }) }, `${place ? "Newer" : "Older"} · ${memory.title}`),
      h("blockquote", { dir: "auto" }, sentences[place]),
      byline(memory),
      button(`Keep the ${place ? "newer" : "older"}`, { keep: ids[place], over: ids[1 - place] },
        "Kept one, and archived the other."));
  return h("div.card", {},
    h("div.sides", {}, memories.map(side)),
    h("footer", {}, h("span", {}, reason), button("Keep both", { both: ids }, "Kept both.")));
}

function candidateCard(memory, replacing) {
  const { id } = memory;
  const button = (name, label, operation, message) =>
    h(name, { "data-key": label + id, onclick: () => change(operation, { id }, message) }, label);
  return h("div.card", {},
    h("div.body", {},
      h("strong", {}, memory.title),
      !saysOnly(memory.content, memory.title) && h("div.text", { dir: "auto" }, memory.content)),
    h("footer", {},
      byline(memory,
        h("span", {}, `importance ${memory.importance}`),
        memory.tags.map((tag) => h("span", {}, `#${tag}`)),
        replacing.map((older) => h("a", { href: href({ id: older }) }, `replaces ${older}`))),
      button("button", "Reject", "candidates.reject", "Rejected."),
      button("button.primary", "Accept", "candidates.accept", "Accepted.")));
}
