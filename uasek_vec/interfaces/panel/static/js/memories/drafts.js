// What was typed into the editor and is not saved yet.
//
// A draft has the memory that it started from as its `base` (none for a new one), the form's
// `values`, and what those were at the `start`.

import { aligned, linesOf } from "../shared/diff.js";
import { differs } from "../shared/plans.js";
import { recall, remember } from "../shared/remembered.js";
import { route } from "../shared/route.js";
import { withTags } from "./tags.js";

const drafts = recall("drafts", {});
let areKept = true;

const keyOf = (space, memory) => JSON.stringify([space, memory?.id]);

/** As the fields will hold them: a textarea has no CR, and an input no line break. */
export function valuesOf({ content, title, when, tags, store, importance, metadata }) {
  const oneLine = (text) => (text ?? "").replace(/[\r\n]/g, "");
  return {
    content: (content ?? "").replace(/\r\n?/g, "\n"),
    title: oneLine(title),
    when: oneLine(when),
    tags,
    typedTags: "",
    store,
    importance: String(importance ?? ""),
    metadata: Object.keys(metadata ?? {}).length ? JSON.stringify(metadata) : "",
  };
}

export function draftFor(memory) {
  const { space = "", store = "semantic", tag } = route();
  const start = valuesOf(memory ?? { store, tags: tag ? [tag] : [] });
  return drafts[keyOf(space, memory)] ?? { space, base: memory, start, values: { ...start } };
}

export const leftOpen = () => Object.values(drafts).find((draft) => draft.isOpen);
export const wouldBeLost = () => !areKept || Boolean(leftOpen());

const settled = ({ typedTags, ...values }) => ({ ...values, tags: withTags(values.tags, typedTags) });

export function touched({ start, values }) {
  const [before, now] = [settled(start), settled(values)];
  return Object.keys(now).filter((name) => differs(now[name], before[name]));
}

export function keepDraft(draft) {
  if (!touched(draft).length) return discard(draft);
  drafts[keyOf(draft.space, draft.base)] = draft;
  areKept = remember("drafts", drafts);
}

export function discard(draft) {
  delete drafts[keyOf(draft.space, draft.base)];
  areKept = remember("drafts", drafts);
}

/** Go on from `memory`, with these fields as they were typed and the rest as it has them. */
export function rebase(draft, memory, typed = touched(draft)) {
  discard(draft);
  const names = typed.includes("tags") ? [...typed, "typedTags"] : typed;
  const own = Object.fromEntries(names.map((name) => [name, draft.values[name]]));
  Object.assign(draft, { base: memory, start: valuesOf(memory), values: { ...valuesOf(memory), ...own } });
  keepDraft(draft);
}

/** For `save`, all of them; for `edit`, those that were touched. */
export function argumentsOf(draft) {
  const values = settled(draft.values);
  values.importance = values.importance === "" ? null : Number(values.importance);
  if (!draft.base) return values;
  values.content = withLineEnds(values.content, draft.base.content);
  values.importance ??= draft.base.importance;
  return Object.fromEntries(touched(draft).map((name) => [name, values[name]]));
}

/** Each line that is unchanged ends as it did, and a new one ends as the first does. */
function withLineEnds(typed, original) {
  if (!original.includes("\r")) return typed;
  const [old, now] = [linesOf(original), linesOf(typed)];
  const ending = (line, end) => line.replace(/\r?\n$|\r$/, end);
  const usual = original.match(/\r\n?|\n/)[0];
  return aligned(old.map((line) => ending(line, "\n")), now)
    .map((from, place) => (from < 0 ? ending(now[place], usual) : old[from]))
    .join("");
}
