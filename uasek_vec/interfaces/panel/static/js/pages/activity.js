// Past changes and decisions, each with its way back.

import { canUndo, change, log, undo } from "../shared/actions.js";
import { call } from "../shared/api.js";
import { h } from "../shared/dom.js";
import { MOMENT, badge, empty, number, quoted, when } from "../shared/parts.js";
import { href, route } from "../shared/route.js";
import { heading } from "./frame.js";

const MOST_DECISIONS = 200;

/** Those undone here keep their rows until the next visit, so that no Undo slides under a pointer. */
let shown = new Map();
let ownAtEntry = [];

export const activity = {
  read: () => call("decisions", { limit: MOST_DECISIONS }),
  enter() {
    shown = new Map();
    ownAtEntry = log.filter(({ space }) => space === (route().space ?? ""));
  },
  take({ decisions }) {
    for (const decision of shown.values()) decision.isUndone = true;
    for (const each of decisions) shown.set(`${each.memories.map(({ id }) => id)} ${each.decided_at}`, each);
  },
  parts({ decisions, total }) {
    const section = (title, rows) => rows.length > 0 && h("section.day", { "data-key": title }, h("h2", {}, title), h("ol.log", {}, rows));
    return [
      heading("Activity", "An undo is refused if its memories have changed since."),
      section("In this tab", ownAtEntry.map(ownRow)),
      section("Decisions on conflicts, by anyone", [...shown].map(decisionRow)),
      total > MOST_DECISIONS && h("p.muted", {}, `These are the latest ${number(decisions.length)} of ${number(total)}.`),
      !ownAtEntry.length && !shown.size && empty("activity", "Nothing to undo", "Your changes, and all decisions on conflicts, are listed here."),
    ];
  },
};

const row = (key, at, said, end) => h("li", { "data-key": key }, h("div", {}, h("p", { dir: "auto" }, said), when(at, MOMENT)), end);

const ownRow = (entry, place) => row(place, entry.at, entry.said,
  entry.undone ? badge("undone") : canUndo(entry) && h("button", { onclick: () => undo([entry]) }, "Undo"));

function decisionRow([key, { memories, kept, decided_at, isUndone }]) {
  const [one, other] = kept === memories[1].id ? memories.toReversed() : memories;
  const link = (memory) => h("a", { href: href({ id: memory.id }) }, quoted(memory));
  const plan = {
    step: ["conflicts.undo", { one: one.id, other: other.id, if_version: decided_at }],
    said: `Undid the decision on ${quoted(one)} and ${quoted(other)}.`,
  };
  return row(key, decided_at, [kept ? "Kept " : "Kept both ", link(one), kept ? " over " : " and ", link(other)],
    isUndone ? badge("undone") : h("button", { onclick: () => change([plan]) }, "Undo"));
}
