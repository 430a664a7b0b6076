// What each change did to a memory, and the way back to each version.

import { change } from "../shared/actions.js";
import { inline } from "../shared/diff.js";
import { draw, h } from "../shared/dom.js";
import { MOMENT, quoted, when } from "../shared/parts.js";
import { differs, edit, fieldsOf } from "../shared/plans.js";

export const FIELD_NAMES = {
  content: "Text",
  title: "Title",
  when: "When it matters",
  tags: "Tags",
  store: "Store",
  source: "Source",
  importance: "Importance",
  metadata: "Metadata",
};
const EDITABLE = Object.keys(FIELD_NAMES);

export function asText(value) {
  if (Array.isArray(value)) return value.map((tag) => `#${tag}`).join("  ");
  if (value && typeof value === "object") return Object.keys(value).length ? JSON.stringify(value) : "";
  return String(value ?? "");
}

const changedFields = (before, after) => EDITABLE.filter((name) => differs(before[name], after[name]));

/** Only those that are open are compared, since a memory may have hundreds. */
const opened = new Set();

/** `versions` are oldest first, and end with the memory as it is. */
export function history(versions) {
  const now = versions.at(-1);
  const steps = versions.map((version, place) => {
    const [before, key] = [versions[place - 1], `${now.id} ${place}`];
    const body = () => opened.has(key) && [differences(before, version), wayBack(version, now)];
    function ontoggle({ currentTarget }) {
      opened[currentTarget.open ? "add" : "delete"](key);
      draw(currentTarget.lastChild, body());
    }
    return h("li", { "data-key": key },
      h("details", { ontoggle, open: opened.has(key) },
        h("summary", {}, h("span", {}, before ? summary(before, version) : "Saved"), when(version.updated_at, MOMENT)),
        h("div.step", {}, body())));
  });
  return h("ol.history", { reversed: true }, steps.reverse());
}

function summary(before, after) {
  if (before.archived_at !== after.archived_at) return after.archived_at ? "Archived" : "Restored";
  if (before.private && !after.private) return "Kept";
  const changed = changedFields(before, after);
  if (String(changed) === "store") return `Moved from ${before.store} to ${after.store}`;
  return `Changed ${changed.map((name) => FIELD_NAMES[name].toLowerCase()).join(", ") || "nothing that shows"}`;
}

function differences(before, after) {
  const names = before ? changedFields(before, after) : EDITABLE.filter((name) => asText(after[name]));
  function shown(name) {
    const [old, now] = [asText(before?.[name]), asText(after[name])];
    if (!before) return h("div.text", { dir: "auto" }, now);
    return name === "importance" ? h("div.inline", {}, h("del", {}, old), h("ins", {}, now)) : inline(old, now);
  }
  return h("dl", {},
    names.map((name) => [h("dt", {}, FIELD_NAMES[name]), h("dd", {}, shown(name))]),
    after.archive_reason && [h("dt", {}, "Reason"), h("dd", {}, after.archive_reason)]);
}

function wayBack(version, now) {
  const names = changedFields(version, now);
  const plan = edit(now, fieldsOf(version, ["title", ...names]), `Went back to an earlier ${quoted(version)}.`);
  return names.length > 0 && h("button", { onclick: () => change([plan]) }, "Go back to this version");
}
