// Keyboard shortcuts. The dialog in index.html lists them.

import { byId } from "./dom.js";
import { openEditor } from "./editor.js";
import { go, route } from "./route.js";

const isShown = (element) => element.checkVisibility();

export function focusSearch() {
  if (!isShown(byId("query"))) go(route().view === "inbox" ? {} : { ...route(), id: null });
  afterNavigation(() => byId("query").focus());
}

/** The page follows the address a moment later, so ask it to follow now. */
function afterNavigation(then) {
  dispatchEvent(new Event("hashchange"));
  then();
}

function step(by) {
  const rows = [...document.querySelectorAll(".row")].filter(isShown);
  const inQuery = document.activeElement === byId("query");
  const focused = rows.indexOf(document.activeElement);
  const open = rows.findIndex((row) => row.dataset.key === route().id);
  const place = (inQuery ? -1 : focused < 0 ? open : focused) + by;
  if (place < 0) return byId("query").focus();
  rows[place]?.focus();
  // Where the memory is shown beside the list, it follows the focus.
  if (rows[place] && isShown(byId("detail"))) location.replace(rows[place].href);
}

function backToList() {
  const { id } = route();
  if (!id) return;
  if (!isShown(byId("rows"))) go({ ...route(), id: null });
  afterNavigation(() => document.querySelector(`.row[data-key="${CSS.escape(id)}"]`)?.focus());
}

const SHORTCUTS = {
  "/": focusSearch,
  "?": () => byId("keys").showModal(),
  n: () => openEditor(),
  e: () => document.querySelector("#detail [data-key=edit]")?.click(),
  i: () => {
    go({ view: "inbox" });
    afterNavigation(() => byId("inbox").focus());
  },
  j: () => step(1),
  k: () => step(-1),
  Escape: backToList,
};

function shortcutFor({ key, target }) {
  if (target === byId("query")) {
    if (key === "Escape" && !target.value) return () => target.blur();
    return ["ArrowDown", "Enter"].includes(key) && SHORTCUTS.j;
  }
  if (target.matches("input, textarea, select")) return null;
  if (target.matches(".row")) {
    if (key === "ArrowDown") return SHORTCUTS.j;
    if (key === "ArrowUp") return SHORTCUTS.k;
    if (key === "Enter") {
      return () => {
        target.click();
        afterNavigation(() => byId("detail").focus());
      };
    }
  }
  return SHORTCUTS[key];
}

export function onKey(event) {
  if (event.ctrlKey || event.metaKey || event.altKey || event.isComposing) return;
  const shortcut = !document.querySelector("dialog[open]") && shortcutFor(event);
  if (shortcut) {
    event.preventDefault();
    shortcut();
  }
}
