// Building the page. Strings only ever become text nodes, so a memory cannot add markup.

export const byId = (id) => document.getElementById(id);

/** An element from "tag.class.class", its attributes and `on...` handlers, and its children. */
export function h(name, attributes, ...children) {
  const [tag, ...classes] = name.split(".");
  return assemble(document.createElement(tag), classes, attributes, children);
}

export function svg(name, attributes, ...children) {
  const [tag, ...classes] = name.split(".");
  const element = document.createElementNS("http://www.w3.org/2000/svg", tag);
  return assemble(element, classes, attributes, children);
}

function assemble(element, classes, attributes, children) {
  element.classList.add(...classes);
  for (const [name, value] of Object.entries(attributes)) {
    if (name.startsWith("on")) element.addEventListener(name.slice(2), value);
    else if (value !== false && value != null) element.setAttribute(name, value);
  }
  element.append(...present(children));
  return element;
}

const present = (children) => children.flat(Infinity).filter(Boolean);

const shown = new WeakMap();

/**
 * Fill `container` with `build(data)`, unless it shows that data already: a refresh must not
 * disturb a selection or a half-typed form. Focus follows an element's `data-key`.
 * Returns whether it drew.
 */
export function draw(container, data, build) {
  const signature = JSON.stringify(data);
  if (shown.get(container) === signature) return false;
  shown.set(container, signature);
  const focused = container.contains(document.activeElement) && document.activeElement;
  container.replaceChildren(...present([build(data)]));
  if (focused) {
    const same = container.querySelector(`[data-key="${CSS.escape(focused.dataset.key)}"]`);
    (same ?? container.closest("[tabindex]"))?.focus({ preventScroll: true });
  }
  return true;
}
