// Starts the page, and keeps it in step with the address and with the store.

import { onKey } from "./keys.js";
import { showDetail } from "./memories/detail.js";
import { openEditor } from "./memories/editor.js";
import { drawList, showList } from "./memories/list.js";
import { drawPage, leavePage, showPage } from "./pages/page.js";
import { focusSearch, showQuery } from "./searchbox.js";
import { ignoreDoubleClick } from "./shared/actions.js";
import { call, coalesced } from "./shared/api.js";
import { byId, draw, h } from "./shared/dom.js";
import { href, isPage, route } from "./shared/route.js";
import { drawSidebar, showSidebar } from "./sidebar.js";

const POLL_MS = 1000;

let signature = null;
let [place, space] = [null, route().space];

function followAddress() {
  document.body.dataset.pane = isPage() ? "page" : route().id ? "detail" : "list";
  showQuery();
  if (place !== (place = href({ ...route(), id: null }))) {
    leavePage();
    showPage();
    showList();
  }
  if (space !== (space = route().space)) refresh();
  drawSidebar();
  drawList();
  showDetail();
}

const followStore = coalesced(async () => {
  try {
    const pulse = await call("pulse");
    if (pulse.signature !== signature) {
      signature = pulse.signature;
      await Promise.all([showList(), showPage(), showSidebar()]);
    }
    draw(byId("trouble"));
  } catch (error) {
    const isLost = error.status === 404 && space;
    draw(byId("trouble"), error.message, isLost && [" ", h("a", { href: href({ space: null }) }, "Back to the project")]);
    signature = null;
  }
});

function refresh() {
  signature = null;
  followStore();
}

async function poll() {
  const start = performance.now();
  if (!document.hidden) await followStore();
  // Beside a busy agent, refreshing a large store takes at most a third of the time.
  setTimeout(poll, Math.max(POLL_MS, 2 * (performance.now() - start)));
}

addEventListener("hashchange", followAddress);
addEventListener("storechange", refresh);
addEventListener("pagechange", drawPage);
addEventListener("keydown", onKey);
addEventListener("click", ignoreDoubleClick, true);
byId("skip").addEventListener("click", focusSearch);
byId("new").addEventListener("click", () => openEditor());
byId("show-keys").addEventListener("click", () => byId("keys").showModal());

poll();
followAddress();
