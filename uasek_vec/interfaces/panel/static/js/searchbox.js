// The search field, whose text lives in the address.

import { showList } from "./memories/list.js";
import { call } from "./shared/api.js";
import { byId } from "./shared/dom.js";
import { go, isPage, route } from "./shared/route.js";

const TYPING_PAUSE_MS = 120;

const field = byId("query");
let typing = null;

export function showQuery() {
  const { q = "" } = route();
  if (typing === null && field.value !== q) field.value = q;
}

export function focusSearch() {
  if (!field.checkVisibility()) go(isPage() ? {} : { ...route(), id: null });
  field.focus();
}

/** Resolves once the list is that of what the field holds. */
export async function searchNow() {
  if (typing !== null) submit();
  if (byId("rows").ariaBusy === "true" || isStale()) await showList();
}

const isStale = () => byId("rows").dataset.query !== field.value.trim();

/** Back leaves a search, and does not go through it letter by letter. */
function submit() {
  clearTimeout(typing);
  typing = null;
  const { q, view } = route();
  if (!isPage()) go({ ...route(), view: view === "archive" && view, q: field.value, page: null }, { replace: Boolean(q && field.value) });
}

field.addEventListener("input", () => {
  clearTimeout(typing);
  typing = setTimeout(submit, TYPING_PAUSE_MS);
});
// The models load while the first words are typed. The real search reports any failure.
field.addEventListener("focus", () => call("search", { query: "memory" }).catch(() => {}), { once: true });
