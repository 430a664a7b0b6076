// The card of a conflict, or of likely duplicates.

import { openEditor } from "../memories/editor.js";
import { call } from "../shared/api.js";
import { ask } from "../shared/ask.js";
import { sideBySide } from "../shared/diff.js";
import { h } from "../shared/dom.js";
import { byline, counted, quoted, saysOnly } from "../shared/parts.js";
import { href } from "../shared/route.js";
import { toast } from "../shared/toasts.js";

const AGES = ["older", "newer"];
const REWRITE = "Change just this sentence";

export const pairKey = (ids) => `pair ${ids.toSorted().join(" ")}`;

export function pairItem({ sides, reason, version, personal }) {
  const memories = sides.map(({ memory }) => memory);
  const ids = memories.map(({ id }) => id);
  const plan = (decision, said) => ({
    step: ["conflicts.resolve", { ...decision, if_version: version }],
    said,
    undo: (reply) => [["conflicts.undo", { one: ids[0], other: ids[1], if_version: reply.version }]],
  });
  const keeping = sides.map((kept, place) => {
    const dropped = sides[1 - place];
    const label = `Keep the ${AGES[place]}`;
    const whole = plan({ keep: kept.memory.id, over: dropped.memory.id },
      `Kept ${quoted(kept.memory)}, and archived ${quoted(dropped.memory)}.`);
    return dropped.others
      ? { label, plan: () => wholeOrSentence(dropped, kept, whole) }
      : { label, plan: whole, saidOfMany: (count) => `Kept the ${AGES[place]} of ${counted(count, "pair")}.` };
  });
  const both = {
    label: "Keep both",
    plan: plan({ both: ids }, `Kept both ${memories.map(quoted).join(" and ")}.`),
    saidOfMany: (count) => `Kept both sides of ${counted(count, "pair")}.`,
  };
  return {
    key: pairKey(ids),
    kind: reason === null ? "Likely duplicates" : "Conflict",
    heading: reason ?? "These seem to say the same.",
    isPersonal: personal,
    looks: sides.map(({ memory, ...text }) => [memory.id, memory.title, memory.store, text]),
    choices: [...keeping, both],
    parts(button) {
      const marked = sideBySide(...sides.map(({ sentence }) => sentence));
      const sideOf = (each, place) => side(each, place, marked[place], sides[1 - place]);
      return [h("div.sides", {}, sides.map(sideOf)), [...keeping, both].map(button)];
    },
  };
}

function side({ memory, before, sentence, after, others }, place, marked, rival) {
  const rest = (text) => text && h("span.rest", {}, text);
  const title = !saysOnly(sentence, memory.title) && ` · ${memory.title}`;
  return h("div.side", {},
    h("a", { href: href({ id: memory.id }) }, place ? "Newer" : "Older", title),
    h("blockquote.text", { dir: "auto" }, rest(before), h("span.issue", {}, marked), rest(after)),
    byline(memory),
    others > 0 && memory.kind === "memory" && h("button", { onclick: () => rewrite({ memory, sentence }, rival) }, REWRITE));
}

async function wholeOrSentence(dropped, kept, plan) {
  const { memory, before, sentence, after, others } = dropped;
  const answer = await ask(`Archive all of ${quoted(memory)}?`, [
    h("p.muted", {}, `Only one sentence is at issue. This ${memory.store} memory has ${counted(others, "other")}, which would go too.`),
    h("blockquote.text.notice", { dir: "auto" }, before, h("del", {}, sentence), after),
  ], ["Archive all of it", REWRITE]);
  if (answer === REWRITE) rewrite(dropped, kept);
  else if (answer) return plan;
}

/** A card has only the start of a long memory. */
async function rewrite({ memory: { id }, sentence }, rival) {
  try {
    const bullet = /^(?:[-*+]|\d+[.)])\s+/;
    const to = (sentence.match(bullet)?.[0] ?? "") + rival.sentence.replace(bullet, "");
    openEditor((await call("detail", { id })).memory, { from: sentence, to });
  } catch (error) {
    toast(error.message, { failed: true });
  }
}
