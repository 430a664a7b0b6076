// What agents did, turn by turn.

import { change } from "../shared/actions.js";
import { call } from "../shared/api.js";
import { ask } from "../shared/ask.js";
import { h } from "../shared/dom.js";
import { TIME, empty, pager, quoted, when } from "../shared/parts.js";
import { drop, keep } from "../shared/plans.js";
import { href, pageNumber } from "../shared/route.js";
import { toast } from "../shared/toasts.js";
import { captureAdvice } from "./captured.js";
import { heading, timeline } from "./frame.js";

const PAGE = 50;
const MOST_OF_A_CONVERSATION = 100_000;

export const journal = {
  async read() {
    const first = (pageNumber() - 1) * PAGE;
    const status = await call("capture.status");
    return { first, status, ...await call("journal", { limit: PAGE, offset: first }) };
  },
  parts: ({ first, status, memories, total }) => [
    heading("Journal", "What agents did in each turn. It is private, and old entries are archived."),
    timeline(memories, (memory) => memory.created_at, entry),
    pager({ first, count: memories.length, hasMore: first + PAGE < total }, ["Newer", "Older"]),
    !total && empty("journal", "The journal is empty", captureAdvice(status, "Each turn that changes a file leaves an entry.")),
  ],
};

function entry(memory) {
  const { conversation } = memory.metadata;
  const button = (label, onclick) => h("button.quiet", { onclick }, label);
  return h("li", { "data-key": memory.id },
    when(memory.created_at, TIME),
    h("div.entry", {},
      memory.content.split("\n").map(line),
      h("div.byline", {},
        h("a", { href: href({ id: memory.id }) }, memory.source),
        button("Keep as a note", () => keepAsNote(memory)),
        button("Drop", () => drop([memory]).then(carryOut)),
        conversation && button("Drop the conversation", () => dropAllOf(conversation)))));
}

function line(text) {
  const [, label, rest] = /^(Asked|Done|Files): (.*)/s.exec(text) ?? [, "", text];
  if (label === "Files") return h("div.files", {}, rest.split(", ").map((path) => h("code", {}, path)));
  return h(label === "Asked" ? "strong" : "p", { dir: "auto" }, rest);
}

const carryOut = (plan) => plan && change([plan]);

/** It asks, since there is no undo, and a new entry may just have moved this one. */
async function keepAsNote(memory) {
  const effect = h("p.muted", {}, "It will no longer be private or expire, so exports and the context file will have it.");
  if (await ask(`Keep ${quoted(memory)} as a note?`, effect, ["Keep it"])) change([keep([memory])]);
}

async function dropAllOf(conversation) {
  try {
    const wanted = { where: { conversation }, private: true, include_archived: true };
    const { memories } = await call("list", { ...wanted, limit: MOST_OF_A_CONVERSATION });
    if (memories.length) carryOut(await drop(memories, conversation));
  } catch (error) {
    toast(error.message, { failed: true });
  }
}
