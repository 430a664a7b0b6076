// The dialog that adds a memory or edits one.

import { announce } from "./actions.js";
import { call } from "./api.js";
import { byId, h } from "./dom.js";
import { STORES, capitalised } from "./parts.js";
import { memoryHref, route } from "./route.js";

const dialog = byId("editor");
const form = dialog.querySelector("form");
const problem = form.querySelector(".error");
const fields = form.elements;
let edited = null;
let opened = {};

const values = () => Object.fromEntries(new FormData(form));
const changes = () => Object.entries(values()).filter(([name, value]) => value !== opened[name]);

export function openEditor(memory = null) {
  const { store = "semantic", tag = "" } = route();
  const start = memory ? { ...memory, tags: memory.tags.join(", ") } : { store, tags: tag };
  for (const name of ["content", "title", "when", "tags", "store", "importance"]) {
    fields[name].value = start[name] ?? "";
  }
  const hasMetadata = Object.keys(memory?.metadata ?? {}).length > 0;
  fields.metadata.value = hasMetadata ? JSON.stringify(memory.metadata) : "";
  [edited, opened] = [memory, values()];
  byId("editor-heading").textContent = memory ? "Edit memory" : "New memory";
  problem.textContent = "";
  dialog.showModal();
}

async function save(event) {
  event.preventDefault();
  // An edit sends only what was changed here, and so undoes nothing that an agent did meanwhile.
  const args = edited ? Object.fromEntries(changes()) : values();
  if (!Object.keys(args).length) return dialog.close();
  if (fields.save.disabled) return;
  args.importance = args.importance ? Number(args.importance) : null;
  fields.save.disabled = true;
  try {
    const reply = await (edited ? call("edit", { id: edited.id, ...args }) : call("save", args));
    dialog.close();
    if (reply.candidate) return announce("Proposed to the main agent.", reply);
    location.hash = memoryHref(reply.memory.id);
    announce(edited || reply.created ? "Saved." : "Already remembered.", reply);
  } catch (error) {
    problem.textContent = error.message;
  } finally {
    fields.save.disabled = false;
  }
}

fields.store.append(...Object.entries(STORES).map(([store, holds]) =>
  h("option", { value: store, title: holds }, capitalised(store))));
fields.cancel.addEventListener("click", () => dialog.close());
form.addEventListener("submit", save);
form.addEventListener("keydown", (event) => {
  if (event.key === "Enter" && (event.ctrlKey || event.metaKey)) form.requestSubmit();
});
dialog.addEventListener("cancel", (event) => {
  if (changes().length && !confirm("Discard what you typed?")) event.preventDefault();
});
