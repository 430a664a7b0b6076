// Word of how a change went. It has a strip of its own, so it covers nothing and need not expire.

import { byId, draw, h } from "./dom.js";
import { icon } from "./parts.js";

const MOST_SHOWN = 3;

let shown = [];
let made = 0;

/** It takes the last one's place; but nothing hides a failure, and no failure an Undo. Returns a way to close it. */
export function toast(message, { offers = [], notes = [], failed = false } = {}) {
  const added = { key: ++made, message, offers: offers.filter(Boolean), notes, failed };
  const stays = (each) => each.failed || (failed && each.offers.length > 0);
  shown = [...shown.filter(stays), added].slice(-MOST_SHOWN);
  show();
  return () => close(added);
}

function close(closed) {
  shown = shown.filter((each) => each !== closed);
  show();
}

function show() {
  draw(byId("toasts"), shown.map((each) =>
    h(each.failed ? "div.toast.failed" : "div.toast", { "data-key": each.key },
      h("div", {}, each.message, each.notes.map((note) => h("small", {}, note))),
      each.offers.map(({ label, run, key }) =>
        h("button", { onclick: () => (close(each), run()), "aria-keyshortcuts": key },
          label, key && h("kbd", { "aria-hidden": true }, key))),
      h("button.quiet", { "aria-label": "Close", onclick: () => close(each) }, icon("close")))));
}
