// The card of what a sub-agent proposed.

import { compared } from "../shared/diff.js";
import { h } from "../shared/dom.js";
import { byline, counted, quoted, saysOnly } from "../shared/parts.js";
import { seen } from "../shared/plans.js";
import { href } from "../shared/route.js";

export const proposalKey = (id) => `proposal ${id}`;

export function proposalItem({ memory, replacing, version, personal }) {
  const args = { id: memory.id, if_version: version };
  const putBack = ["put_back", { candidate: memory, replacing: replacing.map(({ id }) => id) }];
  const choices = [
    {
      label: "Reject",
      plan: { step: ["candidates.reject", args], said: `Rejected ${quoted(memory)}.`, undo: () => [personal ? [...putBack, "personal"] : putBack] },
      saidOfMany: (count) => `Rejected ${counted(count, "proposal")}.`,
    },
    {
      label: "Accept",
      isAdvised: true,
      plan: { step: ["candidates.accept", args], said: `Accepted ${quoted(memory)}.`, undo: archiveAgain },
      saidOfMany: (count) => `Accepted ${counted(count, "proposal")}.`,
    },
  ];
  const instead = (older) => compared(
    [h("a", { href: href({ id: older.id }) }, `It would replace ${quoted(older)}`), h("span.label", {}, "Proposed")],
    older.content, memory.content);
  return {
    key: proposalKey(memory.id),
    kind: "Proposal",
    heading: `From ${memory.source === "manual" ? "a sub-agent" : memory.source}`,
    isPersonal: personal,
    looks: [memory, ...replacing].map(({ id, content, store }) => [id, content, store]),
    choices,
    parts: (button) => [
      replacing.length
        ? replacing.map(instead)
        : h("div.body", {},
          !saysOnly(memory.content, memory.title) && h("strong", { dir: "auto" }, memory.title),
          h("blockquote.text", { dir: "auto" }, memory.content)),
      [byline(memory, h("span", {}, `importance ${memory.importance}`), memory.tags.map((tag) => h("span", {}, `#${tag}`))), choices.map(button)],
    ],
  };
}

/** A text that was there before is not the proposal's to take away. */
const archiveAgain = ({ memory, created, replaced }) => [
  ...(created ? [["forget", seen(memory)]] : []),
  ...replaced.map((older) => ["restore", seen(older)]),
];
