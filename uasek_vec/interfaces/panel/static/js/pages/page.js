// Showing whichever full-width page the address names.

import { coalesced } from "../shared/api.js";
import { byId, draw, h } from "../shared/dom.js";
import { failure } from "../shared/parts.js";
import { href, isPage, route } from "../shared/route.js";
import { activity } from "./activity.js";
import { captured } from "./captured.js";
import { inbox } from "./inbox.js";
import { journal } from "./journal.js";
import { offers } from "./offers.js";

const PAGES = { inbox, captured, journal, offers, activity };

const pane = byId("page");
let shown = null;

/** The next page starts afresh, even if it is the same one. */
export function leavePage() {
  shown = null;
  draw(pane);
}

export const showPage = coalesced(async () => {
  if (!isPage()) return;
  const [address, page] = [href(route()), PAGES[route().view]];
  const [found, problem] = await page.read().then((read) => [read], (error) => [null, error.message]);
  if (address !== href(route())) return;
  if (found && !shown?.found) page.enter?.();
  if (found) page.take?.(found);
  shown = { page, found: found ?? shown?.found, problem };
  drawPage();
});

export function drawPage() {
  if (shown) draw(pane, h("div", {}, shown.found && shown.page.parts(shown.found), shown.problem && failure(shown.problem)));
}
