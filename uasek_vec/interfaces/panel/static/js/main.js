// Starts the page, and keeps it in step with the address and with the store.

import { ignoreDoubleClick } from "./actions.js";
import { call, coalesced } from "./api.js";
import { showDetail } from "./detail.js";
import { byId } from "./dom.js";
import { openEditor } from "./editor.js";
import { showInbox } from "./inbox.js";
import { focusSearch, onKey } from "./keys.js";
import { markOpenRow, showList } from "./list.js";
import { href, route } from "./route.js";
import { showSidebar } from "./sidebar.js";

const POLL_MS = 1000;
const TYPING_PAUSE_MS = 120;

let signature = null;
let summary = null;
let place = null;
let typing = null;

function followAddress() {
  const { view, id } = route();
  document.body.dataset.pane = view === "inbox" ? "inbox" : id ? "detail" : "list";
  if (summary) showSidebar(...summary);
  const before = place;
  place = href({ ...route(), id: null });
  if (place !== before && view !== "inbox") showList();
  markOpenRow();
  showDetail();
}

const followStore = coalesced(async () => {
  try {
    const pulse = await call("pulse");
    if (pulse.signature !== signature) {
      // The first list is already on its way, from `followAddress`.
      if (signature !== null && route().view !== "inbox") await showList();
      summary = await Promise.all([call("stats"), showInbox()]);
      showSidebar(...summary);
      signature = pulse.signature;
    }
    byId("trouble").hidden = true;
  } catch (error) {
    Object.assign(byId("trouble"), { hidden: false, textContent: error.message });
    signature = "";
  }
});

async function poll() {
  const start = performance.now();
  if (!document.hidden) await followStore();
  // Beside a busy agent, refreshing a large store takes at most a third of the time.
  setTimeout(poll, Math.max(POLL_MS, 2 * (performance.now() - start)));
}

addEventListener("hashchange", followAddress);
addEventListener("storechange", followStore);
addEventListener("keydown", onKey);
for (const id of ["inbox", "detail"]) byId(id).addEventListener("click", ignoreDoubleClick, true);
byId("skip").addEventListener("click", focusSearch);
byId("new").addEventListener("click", () => openEditor());
byId("show-keys").addEventListener("click", () => byId("keys").showModal());
// The models load while the first words are typed. The real search reports any failure.
const warmUp = () => call("search", { query: "memory" }).catch(() => {});
byId("query").addEventListener("focus", warmUp, { once: true });
byId("query").addEventListener("input", () => {
  clearTimeout(typing);
  typing = setTimeout(showList, TYPING_PAUSE_MS);
});

poll();
followAddress();
