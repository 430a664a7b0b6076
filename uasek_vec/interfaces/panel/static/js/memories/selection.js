// The rows that are ticked, and what can be done to them all.

import { change } from "../shared/actions.js";
import { ask } from "../shared/ask.js";
import { byId, h } from "../shared/dom.js";
import { STORES, capitalised, checkbox, countedMemories, number } from "../shared/parts.js";
import { archive, edit, restore } from "../shared/plans.js";
import { withTags } from "./tags.js";

/** By id, each as it was when it was ticked: one that changes after that is left alone. */
export const selected = new Map();
let lastTicked = null;

/** With Shift, all from the last one that was ticked. */
export function tick(memory, among, isRange) {
  const ends = [memory.id, isRange ? lastTicked : memory.id].map((id) => among.findIndex((each) => each.id === id));
  const range = ends[1] < 0 ? [memory] : among.slice(Math.min(...ends), Math.max(...ends) + 1);
  setAll(range, !selected.has(memory.id));
  lastTicked = memory.id;
}

function setAll(memories, isSelected) {
  for (const memory of memories) isSelected ? selected.set(memory.id, memory) : selected.delete(memory.id);
}

export function selectAll(memories, redraw) {
  const hasAll = memories.length > 0 && memories.every(({ id }) => selected.has(id));
  return checkbox("Select all on this page", hasAll, () => (setAll(memories, !hasAll), redraw()));
}

export function selectionBar(redraw) {
  const chosen = [...selected.values()];
  async function run(memories, plan, said) {
    setAll(memories, false);
    redraw();
    await change(memories.map(plan), (count) => said(countedMemories(count)));
  }
  function button(label, memories, plan, verb) {
    const onclick = () => run(memories, plan, (all) => `${verb} ${all}.`);
    return memories.length > 0 && h("button", { "data-key": label, onclick }, label);
  }
  async function addTags() {
    const field = h("label", {}, "Tags", h("input", { id: "added-tags", autofocus: true, placeholder: "Such as: tooling, pnpm" }));
    if (!(await ask(`Tag ${countedMemories(chosen.length)}`, field, ["Add the tags"]))) return;
    const typed = byId("added-tags").value;
    if (typed.trim()) run(chosen, (memory) => edit(memory, { tags: withTags(memory.tags, typed) }), (all) => `Tagged ${all}.`);
  }
  function move({ target }) {
    const store = target.value;
    run(chosen, (memory) => edit(memory, { store }), (all) => `Moved ${all} to ${store}.`);
  }
  return [
    h("strong", {}, `${number(chosen.length)} selected`),
    button("Archive", chosen.filter((each) => !each.archived_at), archive, "Archived"),
    button("Restore", chosen.filter((each) => each.archived_at), restore, "Restored"),
    h("button", { onclick: addTags }, "Tag"),
    h("select", { "aria-label": "Move to", onchange: move },
      h("option", { value: "", hidden: true }, "Move to"),
      Object.keys(STORES).map((store) => h("option", { value: store }, capitalised(store)))),
  ];
}
