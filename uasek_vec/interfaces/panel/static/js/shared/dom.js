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

const properties = new WeakMap();
const isProperty = (name) => name.startsWith("on") || name === "checked";

function assemble(element, classes, attributes, children) {
  if (classes.length) element.classList.add(...classes);
  const own = {};
  for (const [name, value] of Object.entries(attributes)) {
    if (isProperty(name)) own[name] = value;
    else if (value !== false && value != null) element.setAttribute(name, value);
  }
  properties.set(Object.assign(element, own), own);
  for (const node of nodes(children)) element.append(node);
  return element;
}

const nodes = (children) =>
  children.flat(Infinity).filter(Boolean).map((each) => (each instanceof Node ? each : new Text(each)));

/**
 * Make `container` show `children`, changing only what differs. So a refresh disturbs no focus,
 * selection, scrolling or half-typed field. An element with a `data-key` is only ever itself.
 */
export function draw(container, ...children) {
  const focused = container.contains(document.activeElement) && document.activeElement;
  updateChildren(container, nodes(children));
  if (focused && focused !== document.activeElement) {
    (focused.isConnected ? focused : container.closest("[tabindex]"))?.focus({ preventScroll: true });
  }
}

const identity = (node) => `${node.nodeName} ${node.dataset?.key ?? node.classList?.[0]}`;

function updateChildren(parent, wanted) {
  const spare = Map.groupBy([...parent.childNodes].reverse(), identity);
  const kept = wanted.map((node) => update(spare.get(identity(node))?.pop(), node));
  for (const node of [...spare.values()].flat()) node.remove();
  let next = parent.firstChild;
  for (const node of kept) {
    if (node === next) next = next.nextSibling;
    else parent.insertBefore(node, next);
  }
}

function update(node, wanted) {
  if (!node) return wanted;
  if (node instanceof Text) {
    if (node.data !== wanted.data) node.data = wanted.data;
    return node;
  }
  for (const name of node.getAttributeNames()) {
    if (name !== "open" && !wanted.hasAttribute(name)) node.removeAttribute(name);
  }
  for (const { name, value } of wanted.attributes) {
    if (node.getAttribute(name) !== value) node.setAttribute(name, value);
  }
  const own = properties.get(wanted);
  for (const name of Object.keys({ ...properties.get(node), ...own })) node[name] = own[name] ?? null;
  properties.set(node, own);
  updateChildren(node, [...wanted.childNodes]);
  return node;
}
