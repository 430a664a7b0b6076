// The places to go: the inbox, each store, the archive and the commonest tags.

import { byId, draw, h } from "./dom.js";
import { STORES, capitalised, dot, icon, number } from "./parts.js";
import { href, route } from "./route.js";

export function showSidebar(stats, waiting) {
  const project = [stats.root.split(/[\\/]/).pop(), stats.scope].filter(Boolean).join(" · ");
  Object.assign(byId("project"), { textContent: project, title: stats.root });
  document.title = `${waiting ? `(${waiting}) ` : ""}${project} · Memory Panel`;

  const here = href({ ...route(), id: null });
  function link(place, symbol, label, count, title) {
    const address = href(place);
    const attributes = { href: address, "data-key": address, title };
    return h("a", { ...attributes, "aria-current": address === here && "page" },
      symbol,
      h("span.label", {}, label),
      count > 0 && h(place.view === "inbox" ? "span.count.due" : "span.count", {}, number(count)));
  }

  draw(byId("places"), [stats.stores, stats.tags, stats.archived, waiting, here], () => [
    link({}, icon("all"), "All memories", stats.memories),
    link({ view: "inbox" }, icon("inbox"), "Inbox", waiting),
    link({ view: "archive" }, icon("archive"), "Archive", stats.archived),
    h("h2", {}, "Stores"),
    Object.entries(STORES).map(([store, holds]) =>
      link({ store }, dot(store), capitalised(store), stats.stores[store], holds)),
    Object.keys(stats.tags).length > 0 && h("h2", {}, "Tags"),
    Object.entries(stats.tags)
      .sort(([, one], [, other]) => other - one)
      .map(([tag, count]) => link({ tag }, icon("tag"), tag, count)),
  ]);
}
