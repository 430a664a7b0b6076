// A memory's text, from the tree that the server parsed.

import { h } from "../shared/dom.js";

const AS_THEY_ARE = new Set(
  "p ul ol li blockquote pre code em strong s hr br table thead tbody tr th td".split(" "));

/** The blocks that hold the `passage` of a hit are marked. */
export function rendered(blocks, { title, content }, passage) {
  const matched = linesWith(content, passage);
  const isMatched = ({ tag, lines }) =>
    matched && lines && /^(p|pre|tr|h\d)$/.test(tag) && lines[0] <= matched[1] && lines[1] > matched[0];
  function element(node) {
    if (typeof node === "string") return node;
    const children = node.children.map(element);
    if (node.tag === "a") return link(node, children);
    const level = /^h(\d)$/.exec(node.tag)?.[1];
    const tag = level ? `h${Math.min(+level + 2, 6)}` : AS_THEY_ARE.has(node.tag) ? node.tag : "span";
    return h(isMatched(node) ? `${tag}.matched` : tag, { start: node.start }, children);
  }
  const opensWithTitle = blocks.length > 1 && /^h\d$/.test(blocks[0].tag) && String(blocks[0].children) === title;
  return h("div.markdown", { dir: "auto" }, blocks.slice(+opensWithTitle).map(element));
}

export function asWritten(content, passage) {
  const start = placeOf(content, passage);
  return h("div.text.source", { dir: "auto" }, start < 0
    ? content
    : [content.slice(0, start), h("mark.matched", {}, passage), content.slice(start + passage.length)]);
}

function link({ href, safe }, children) {
  if (!safe) return [children, href && h("span.muted", {}, ` (${href})`)];
  return h("a", { href, title: href, target: "_blank", rel: "noreferrer" }, children);
}

const placeOf = (content, passage) =>
  (passage && passage.trim() !== content.trim() ? content.indexOf(passage) : -1);

function linesWith(content, passage) {
  const start = placeOf(content, passage);
  const lineAt = (place) => content.slice(0, place).split(/\r\n?|\n/).length - 1;
  return start >= 0 && [lineAt(start), lineAt(start + passage.trimEnd().length)];
}
