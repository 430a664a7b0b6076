// The dialog that adds a memory or edits one. Nothing typed is lost, and nothing is overwritten.

import { announce, logged } from "../shared/actions.js";
import { call, wasChanged } from "../shared/api.js";
import { compared } from "../shared/diff.js";
import { byId, draw, h } from "../shared/dom.js";
import { STORES, capitalised, quoted } from "../shared/parts.js";
import { differs, edit, seen } from "../shared/plans.js";
import { go, href, isPage, route } from "../shared/route.js";
import { toast } from "../shared/toasts.js";
import {
  argumentsOf, discard, draftFor, keepDraft, leftOpen, rebase, touched, valuesOf, wouldBeLost,
} from "./drafts.js";
import { FIELD_NAMES, asText } from "./history.js";
import { chips, withTags } from "./tags.js";

const dialog = byId("editor");
const form = dialog.querySelector("form");
const fields = form.elements;
const TYPED = ["content", "title", "when", "typedTags", "store", "importance", "metadata"];

let draft = null;
/** By draft: whether it `isSaving`, a `note` or a `problem`, and the memory as `theirs` now is. */
const states = new WeakMap();
const stateOf = (of) => states.get(of) ?? {};

/** With `rewrite`, its `from` is replaced by its `to` in the text, for the user to look over. */
export function openEditor(memory = null, rewrite = null) {
  const opened = draftFor(memory);
  const wasKept = touched(opened).length > 0;
  if (wasKept && !states.has(opened)) states.set(opened, { note: "This is the draft that you left." });
  const lines = (text) => text.replace(/\r\n?/g, "\n");
  const start = rewrite ? opened.values.content.indexOf(lines(rewrite.from)) : -1;
  if (start >= 0) opened.values.content = opened.values.content.replace(lines(rewrite.from), () => lines(rewrite.to));
  open(opened);
  if (start >= 0) fields.content.setSelectionRange(start, start + lines(rewrite.to).length);
}

function open(opened) {
  if (dialog.open && opened !== draft) return;
  draft = Object.assign(opened, { isOpen: true });
  keepDraft(draft);
  show();
  if (!dialog.open) dialog.showModal();
}

function show() {
  const { isSaving = false, note = "", problem = "", theirs } = stateOf(draft);
  for (const name of TYPED) if (fields[name].value !== draft.values[name]) fields[name].value = draft.values[name];
  byId("editor-heading").textContent = draft.base ? "Edit memory" : "New memory";
  draw(byId("chips"), chips(draft.values.tags, (tag) => set({ tags: draft.values.tags.filter((each) => each !== tag) })));
  draw(byId("clash"), theirs && clash(theirs));
  byId("editor-note").textContent = note;
  form.querySelector(".error").textContent = problem;
  fields.discard.hidden = isSaving || !touched(draft).length;
  Object.assign(fields.save, { textContent: isSaving ? "Saving…" : "Save", ariaBusy: isSaving, hidden: Boolean(theirs) });
}

function set(values) {
  Object.assign(draft.values, values);
  keepDraft(draft);
  show();
}

function report(about, state) {
  states.set(about, state);
  if (about === draft) show();
}

async function save(saved) {
  if (stateOf(saved).isSaving) return;
  const { base, space } = saved;
  if (base && !touched(saved).length) return finish(saved);
  const [sent, args, from] = [{ ...saved.values }, argumentsOf(saved), href(route())];
  report(saved, { isSaving: true });
  try {
    const reply = await (base ? call("edit", { ...seen(base), ...args }, space) : call("save", args, space));
    const typedSince = touched({ start: sent, values: saved.values });
    if (reply.candidate) saved.start = sent;
    else rebase(saved, reply.memory, typedSince);
    report(saved, typedSince.length ? { note: "Saved. What you typed since then is not saved yet." } : {});
    if (!typedSince.length) finish(saved);
    if (!base && !reply.candidate && from === href(route())) go({ ...(!isPage() && route()), id: reply.memory.id });
    announce(logged(base ? edit(base, args, `Saved ${quoted(reply.memory)}.`) : addition(reply), reply, space), reply);
  } catch (error) {
    const found = base && wasChanged(error) && await call("detail", { id: base.id }, space).catch(() => null);
    const theirs = found && found.memory.updated_at !== base.updated_at && found.memory;
    report(saved, theirs ? { theirs } : { problem: error.message });
    if (theirs && !clashing(saved, theirs).length && !wasArchived(saved, theirs)) return saveOver(saved, theirs);
    if (saved.isOpen) return form.querySelector(theirs ? "#clash" : ".error").scrollIntoView({ block: "nearest" });
    const offer = { label: "Open the draft", run: () => open(saved) };
    toast("Your draft was not saved.", { failed: true, notes: [error.message], offers: [offer] });
  }
}

function addition({ memory, created, candidate }) {
  if (candidate) return { said: `Proposed ${quoted(memory)} to the main agent.` };
  if (!created) return { said: `Already remembered, as ${quoted(memory)}.` };
  return { said: `Saved ${quoted(memory)}.`, undo: () => [["forget", seen(memory)]] };
}

function finish(finished) {
  discard(finished);
  finished.isOpen = false;
  if (finished === draft) dialog.close();
}

function saveOver(saved, theirs, typed) {
  rebase(saved, theirs, typed);
  report(saved, {});
  return save(saved);
}

/** The fields that both changed, each in their own way. */
function clashing(of, theirs) {
  const now = valuesOf(theirs);
  return touched(of).filter((name) => differs(now[name], of.start[name]) && differs(now[name], of.values[name]));
}

const wasArchived = (of, theirs) => theirs.archived_at && !of.base.archived_at;

function clash(theirs) {
  const [names, now] = [clashing(draft, theirs), valuesOf(theirs)];
  const mine = { ...draft.values, tags: withTags(draft.values.tags, draft.values.typedTags) };
  const button = (name, label, onclick) => h(name, { type: "button", "data-key": label, onclick }, label);
  const heading = (text) => h("div.byline", {}, text);
  function combine() {
    const content = `${now.content.trimEnd()}\n\n${mine.content}`;
    rebase(draft, theirs);
    states.set(draft, { note: "The text now has both. Look it over, then save." });
    set({ content });
    fields.content.focus();
  }
  return h("div.clash", { role: "alert" },
    h("strong", {}, `It was ${wasArchived(draft, theirs) ? "archived" : "changed"} while you were editing. Nothing is saved yet.`),
    names.map((name) => h("div.card", {}, compared(
      [heading(`${FIELD_NAMES[name]}: theirs`), heading(`${FIELD_NAMES[name]}: yours`)], asText(now[name]), asText(mine[name])))),
    h("div.actions", {},
      names.length > 0 && button("button", "Keep theirs", () =>
        saveOver(draft, theirs, touched(draft).filter((name) => !names.includes(name)))),
      String(names) === "content" && button("button", "Combine them", combine),
      button("button.primary", "Save mine", () => saveOver(draft, theirs))));
}

function leave() {
  const left = Object.assign(draft, { isOpen: false });
  keepDraft(left);
  dialog.close();
  if (stateOf(left).isSaving) toast("Still saving…");
  else if (touched(left).length) {
    states.delete(left);
    toast("Not saved. Your draft is kept in this tab.", { offers: [{ label: "Open the draft", run: () => open(left) }] });
  }
}

function onTagKey(event) {
  const { tags, typedTags } = draft.values;
  if (event.isComposing || event.ctrlKey || event.metaKey) return;
  if (event.key === "Enter" && typedTags.trim()) set({ tags: withTags(tags, typedTags), typedTags: "" });
  else if (event.key === "Backspace" && !typedTags && !event.repeat) set({ tags: tags.slice(0, -1) });
  else return;
  event.preventDefault();
}

fields.store.append(...Object.entries(STORES).map(([store, holds]) =>
  h("option", { value: store, title: holds }, capitalised(store))));
fields.typedTags.addEventListener("keydown", onTagKey);
fields.cancel.addEventListener("click", leave);
fields.discard.addEventListener("click", () => {
  const discarded = draft;
  finish(discarded);
  toast("Discarded your draft.", { offers: [{ label: "Bring it back", run: () => open(discarded) }] });
});
form.addEventListener("input", ({ target }) => set({ [target.name]: target.value }));
form.addEventListener("submit", (event) => {
  event.preventDefault();
  save(draft);
});
form.addEventListener("keydown", (event) => {
  if (event.key === "Enter" && (event.ctrlKey || event.metaKey)) form.requestSubmit();
});
dialog.addEventListener("cancel", leave);
addEventListener("beforeunload", (event) => wouldBeLost() && event.preventDefault());
if (leftOpen()) open(leftOpen());
