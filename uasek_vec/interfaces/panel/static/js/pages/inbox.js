// Everything that waits for the user: conflicts, duplicates, proposals and the pending reflection.

import { change } from "../shared/actions.js";
import { call } from "../shared/api.js";
import { h } from "../shared/dom.js";
import { counted, empty, number } from "../shared/parts.js";
import { Board } from "./board.js";
import { heading, redraw } from "./frame.js";
import { pairItem, pairKey } from "./pairs.js";
import { proposalItem, proposalKey } from "./proposals.js";
import { reflectionItem } from "./reflection.js";

const MOST_OF_A_KIND = 25;

const board = new Board(redraw);

/** A part that fails needs the user too, and does not take the others with it. */
async function read(most = MOST_OF_A_KIND) {
  const readAt = performance.now();
  const limit = { limit: most };
  const [pairs, proposals, reflection] = await Promise.all([
    call("pairs", limit).then((found) => ({ ...found, items: found.pairs.map(pairItem), keys: found.waiting.map(pairKey) })),
    call("proposals", limit).then((found) => ({ items: found.proposals.map(proposalItem), keys: found.waiting.map(proposalKey) })),
    call("reflections.pending").then(({ pending }) => {
      const items = pending ? [reflectionItem(pending)] : [];
      return { items, keys: items.map(({ key }) => key) };
    }),
  ].map((part) => part.catch((error) => ({ error }))));
  const sources = { pairs, proposals, reflection };
  const sum = (count) => Object.values(sources).reduce((all, source) => all + (source.error ? 1 : count(source)), 0);
  return { sources, readAt, waiting: sum(({ keys }) => keys.length), shown: sum(({ items }) => items.length) };
}

export const countWaiting = async () => (await read(1)).waiting;

export const inbox = {
  read,
  enter: () => board.clear(),
  take: ({ sources, readAt }) => board.take(sources, readAt),
  parts({ waiting, shown, sources }) {
    const { conflicts = [], unchecked } = sources.pairs;
    return [
      heading("Inbox", waiting ? `${counted(waiting, "thing waits", "things wait")} for you.` : !board.isEmpty && "Nothing waits for you."),
      board.isEmpty
        ? empty("done", "Nothing waits for you", "Conflicts, duplicates, proposals and reflections arrive here.")
        : [board.bar(conflicts.length > 1 && dismissAll(conflicts)), board.cards()],
      waiting > shown && h("p.muted", {}, `${number(waiting - shown)} more will follow as you decide these.`),
      unchecked > 0 && h("p.muted", {}, `${counted(unchecked, "memory is", "memories are")} still to be checked for conflicts.`),
    ];
  },
};

function dismissAll(versions) {
  const plan = {
    step: ["conflicts.dismiss", { all: true, if_version: versions }],
    said: `Kept both sides of ${counted(versions.length, "conflict")}.`,
    undo: ({ version }) => (version ? [["conflicts.reopen", { if_version: version }]] : []),
  };
  const title = "Keep both sides of every conflict";
  return h("button.quiet", { "data-key": "dismiss", title, onclick: () => change([plan]) }, `Dismiss all ${number(versions.length)}`);
}
