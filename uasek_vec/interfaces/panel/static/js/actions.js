// Changing the store, and telling the user how it went.

import { call } from "./api.js";
import { byId, h } from "./dom.js";
import { go } from "./route.js";

const TOAST_MS = 8000;
const MOST_TOASTS = 3;

export function toast(message, { offer, notes = [], failed = false } = {}) {
  const accept = () => {
    element.remove();
    offer.run();
  };
  const element = h(failed ? "div.toast.failed" : "div.toast", {},
    h("div", {}, message, notes.map((note) => h("small", {}, note))),
    offer && h("button", { onclick: accept }, offer.label));
  const toasts = byId("toasts");
  toasts.append(element);
  if (toasts.children.length > MOST_TOASTS) toasts.firstChild.remove();
  const expire = () =>
    element.matches(":hover, :focus-within") ? setTimeout(expire, TOAST_MS) : element.remove();
  setTimeout(expire, TOAST_MS);
}

/** Report a change that succeeded. `undo` is an operation and its arguments. */
export function announce(message, reply, undo) {
  dispatchEvent(new Event("storechange"));
  const notes = reply.warnings;
  if (reply.conflicts?.length) {
    const offer = { label: "Decide", run: () => go({ view: "inbox" }) };
    toast(`${message} It conflicts with another memory.`, { offer, notes });
  } else {
    const offer = undo && { label: "Undo", run: () => change(...undo, "Undone.") };
    const repeat = reply.duplicates?.length ? " It may repeat another memory." : "";
    toast(message + repeat, { offer, notes });
  }
}

let busy = false;

/** The second click of a double click would land on whatever took the first one's place. */
export function ignoreDoubleClick(event) {
  if (event.detail > 1 && event.target.closest("button")) event.stopPropagation();
}

/** One at a time, so that an impatient press does not send it twice. */
export async function change(operation, args, message, undo) {
  if (busy) return;
  busy = document.body.ariaBusy = true;
  try {
    announce(message, await call(operation, args), undo);
  } catch (error) {
    toast(error.message, { failed: true });
  } finally {
    busy = document.body.ariaBusy = false;
  }
}
