// The places to go: what waits, each store, what agents did, and the commonest tags.

import { countWaiting } from "./pages/inbox.js";
import { call } from "./shared/api.js";
import { byId, draw, h } from "./shared/dom.js";
import { STORES, capitalised, dot, icon, number } from "./shared/parts.js";
import { go, href, route } from "./shared/route.js";

let latest = null;
let revealed = "#";

export async function showSidebar() {
  const [stats, overview, spaces, waiting] =
    await Promise.all([call("stats"), call("overview"), call("spaces"), countWaiting()]);
  latest = { stats, overview, spaces, waiting };
  drawSidebar();
}

export function drawSidebar() {
  if (!latest) return;
  const { stats, overview, spaces, waiting } = latest;
  const project = spaces.project.split(/[\\/]/).pop();
  const name = overview.kind === "personal" ? "Personal" : [project, stats.scope].filter(Boolean).join(" · ");
  document.title = `${waiting ? `(${waiting}) ` : ""}${name} · Memory Panel`;
  draw(byId("project"), spaces.others.length ? switcher(project, spaces) : h("span", { title: stats.root }, name));

  const here = href({ ...route(), id: null, q: null, page: null });
  function link(place, symbol, label, count, title) {
    const address = href(place);
    const attributes = { href: address, "data-key": address, title };
    return h("a", { ...attributes, "aria-current": address === here && "page" },
      symbol,
      h("span.label", {}, label),
      count > 0 && h(place.view === "inbox" ? "span.count.due" : "span.count", {}, number(count)));
  }
  const view = (name, label, count) => link({ view: name }, icon(name), label, count);

  draw(byId("places"),
    link({}, icon("all"), "All memories", stats.memories - overview.journal),
    view("inbox", "Inbox", waiting),
    overview.kind !== "personal" && [
      view("captured", "Captured", overview.captured),
      view("journal", "Journal", overview.journal),
      view("offers", "Offered"),
    ],
    view("activity", "Activity"),
    h("h2", {}, "Upkeep"),
    view("outdated", "Outdated"),
    overview.kind !== "personal" && view("missing", "Missing files"),
    view("archive", "Archive", stats.archived),
    h("h2", {}, "Stores"),
    Object.entries(STORES).map(([store, holds]) =>
      link({ store }, dot(store), capitalised(store), stats.stores[store], holds)),
    Object.keys(stats.tags).length > 0 && h("h2", {}, "Tags"),
    Object.entries(stats.tags)
      .sort(([, one], [, other]) => other - one)
      .map(([tag, count]) => link({ tag }, icon("tag"), tag, count)));
  if (revealed !== (revealed = here)) byId("places").querySelector("[aria-current]")?.scrollIntoView({ block: "nearest" });
}

function switcher(project, { project: path, others }) {
  const { space = "" } = route();
  const label = (name) => (name === "personal" ? "Personal" : name.replace(/^scope:/, "Scope: ") || project);
  return h("select", { "data-key": space, "aria-label": "Whose memories", title: path, onchange: ({ target }) => go({ space: target.value }) },
    ["", ...others].map((name) => h("option", { value: name, selected: name === space }, label(name))));
}
