// Where the user is: `space`, `view`, `store`, `tag`, `where`, `q`, `page` and `id`.
// All are in the address, so that Back and a reload work.

const PAGES = ["inbox", "captured", "journal", "offers", "activity"];

export const route = () => Object.fromEntries(new URLSearchParams(location.hash.slice(1)));

/** Whether the view takes the whole width, and is no list of memories. */
export const isPage = () => PAGES.includes(route().view);

export const pageNumber = () => Math.min(Math.max(parseInt(route().page) || 1, 1), 1e6);

/** In the present space, unless it names another. */
export function href(place) {
  const parts = Object.entries({ space: route().space, ...place }).filter(([, value]) => value);
  return `#${new URLSearchParams(parts)}`;
}

/** The address of a memory, within the present list if there is one. */
export const memoryHref = (id) => href(isPage() ? { id } : { ...route(), id });

/** The page has followed by the time this returns. */
export function go(place, { replace = false } = {}) {
  if (href(place) !== href(route())) history[replace ? "replaceState" : "pushState"](null, "", href(place));
  dispatchEvent(new Event("hashchange"));
}
