// The changes to a memory. Each, and each undo, holds only for the version that the user saw.

import { ask } from "./ask.js";
import { h } from "./dom.js";
import { counted, quoted } from "./parts.js";

export const seen = ({ id, updated_at }) => ({ id, if_version: updated_at });
const versionOf = (memories) => memories.map(({ updated_at }) => updated_at).join("/");
export const differs = (one, other) => JSON.stringify(one) !== JSON.stringify(other);

/** As `edit` takes them, for which null would mean "leave it". */
export const fieldsOf = (memory, names) => Object.fromEntries(names.map((name) => [name, memory[name] ?? ""]));

export const edit = (memory, fields, said = `Saved ${quoted(memory)}.`) => ({
  step: ["edit", { ...seen(memory), ...fields }],
  said,
  undo: ({ memory: now, changes }) =>
    changes.length ? [["edit", { ...seen(now), ...fieldsOf(memory, ["title", ...changes]) }]] : [],
});

export const archive = (memory) => ({
  step: ["forget", seen(memory)],
  said: `Archived ${quoted(memory)}.`,
  undo: ({ archived }) => [["restore", seen(archived[0])]],
});

export const restore = (memory) => ({
  step: ["restore", seen(memory)],
  said: `Restored ${quoted(memory)}.`,
  undo: (reply) =>
    [["forget", { ...seen(reply.memory), reason: memory.archive_reason, replaced_by: memory.replaced_by }]],
});

const named = (memories) =>
  (memories.length > 1 ? counted(memories.length, "captured memory", "captured memories") : quoted(memories[0]));
const allSeen = (memories) => ({ ids: memories.map(({ id }) => id), if_version: versionOf(memories) });

export const keep = (memories) => ({
  step: ["capture.keep", allSeen(memories)],
  said: `Kept ${named(memories)}.`,
});

/** Resolves to nothing if the user thinks better of it. */
export async function drop(memories, conversation) {
  const warning = h("p.muted", {}, "Dropping erases the text from the store. It cannot be undone.");
  const what = conversation ? `all that this conversation left: ${named(memories)}` : named(memories);
  const args = conversation ? { conversation, if_version: versionOf(memories) } : allSeen(memories);
  return (await ask(`Drop ${what}?`, warning, ["Drop for good"])) && {
    step: ["capture.drop", args],
    said: `Dropped ${counted(memories.length, "captured memory", "captured memories")}.`, // The log keeps no word of them.
  };
}
