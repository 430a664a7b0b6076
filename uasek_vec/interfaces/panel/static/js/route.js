// Where the user is: `view`, `store`, `tag`, `where` and `id`, in the address so that Back works.

export const route = () => Object.fromEntries(new URLSearchParams(location.hash.slice(1)));

export function href(place) {
  return `#${new URLSearchParams(Object.entries(place).filter(([, value]) => value))}`;
}

/** The address of a memory, within the present list if there is one. */
export const memoryHref = (id) => href(route().view === "inbox" ? { id } : { ...route(), id });

export function go(place) {
  location.hash = href(place);
}
