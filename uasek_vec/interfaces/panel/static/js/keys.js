// Keyboard shortcuts. The dialog in index.html lists them.

import { openEditor } from "./memories/editor.js";
import { focusSearch, searchNow } from "./searchbox.js";
import { undoLast } from "./shared/actions.js";
import { byId } from "./shared/dom.js";
import { go, isPage, route } from "./shared/route.js";

const isShown = (element) => element.checkVisibility();
const focusedIn = (selector) => document.activeElement.closest(selector);

function stepThroughCards(by) {
  const cards = [...document.querySelectorAll("#page article.card")];
  const place = cards.indexOf(focusedIn("article.card"));
  cards[place < 0 ? 0 : place + by]?.focus();
}

function stepThroughRows(by) {
  const rows = [...document.querySelectorAll(".row")].filter(isShown);
  const inQuery = document.activeElement === byId("query");
  const focused = rows.indexOf(document.activeElement);
  const open = rows.findIndex((row) => row.dataset.key === route().id);
  const place = (inQuery ? -1 : focused < 0 ? open : focused) + by;
  if (place < 0) return byId("query").focus();
  rows[place]?.focus();
  // Where the memory is shown beside the list, it follows the focus.
  if (rows[place] && isShown(byId("detail"))) go({ ...route(), id: rows[place].dataset.key }, { replace: true });
}

const step = (by) => (isPage() ? stepThroughCards(by) : stepThroughRows(by));

/** Not before the hits of what was typed are there. */
async function intoTheHits() {
  const typed = byId("query").value;
  await searchNow();
  if (document.activeElement === byId("query") && byId("query").value === typed) step(1);
}

function backToList() {
  const { id } = route();
  if (!id) return;
  if (!isShown(byId("rows"))) go({ ...route(), id: null });
  document.querySelector(`.row[data-key="${CSS.escape(id)}"]`)?.focus();
}

const press = (key) => () => document.querySelector(`#detail:not([aria-busy=true]) [data-key=${key}]`)?.click();
const choose = (place) => () => focusedIn(".card.open")?.querySelector(`[data-key="choice ${place}"]`)?.click();

const MOVES = { j: () => step(1), k: () => step(-1) };
const SHORTCUTS = {
  ...MOVES,
  "/": focusSearch,
  "?": () => byId("keys").showModal(),
  n: () => openEditor(),
  e: press("edit"),
  a: press("shelve"),
  u: undoLast,
  x: () => focusedIn(".item, article.card")?.querySelector(".pick")?.click(),
  1: choose(1),
  2: choose(2),
  3: choose(3),
  i: () => {
    go({ view: "inbox" });
    byId("page").focus();
  },
  Escape: backToList,
};

function shortcutFor({ key, target, repeat }) {
  if (target === byId("query")) {
    if (key === "Escape" && !target.value) return () => target.blur();
    return ["ArrowDown", "Enter"].includes(key) && intoTheHits;
  }
  if (target.matches("input:not(.pick), textarea, select")) return null;
  if (target.matches(".row, article.card")) {
    if (key === "ArrowDown") return MOVES.j;
    if (key === "ArrowUp") return MOVES.k;
  }
  if (target.matches(".row") && key === "Enter") {
    return () => {
      go({ ...route(), id: target.dataset.key });
      byId("detail").focus();
    };
  }
  return (repeat ? MOVES : SHORTCUTS)[key]; // A key that is held must not decide card after card.
}

export function onKey(event) {
  if (event.ctrlKey || event.metaKey || event.altKey || event.isComposing) return;
  const shortcut = !document.querySelector("dialog[open]") && shortcutFor(event);
  if (shortcut) {
    event.preventDefault();
    shortcut();
  }
}
