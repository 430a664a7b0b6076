// Tags as chips, so that those which are not touched are never parsed again.

import { h } from "../shared/dom.js";
import { icon } from "../shared/parts.js";

// In quotes; or up to a comma, though not the one in "Acme, Inc.".
const TYPED = /\s*(?:["“]([^"”]+)["”]|((?:[^,，、]|,(?=\s*(?:Inc|Ltd|LLC|Corp|Co|Jr|Sr|S\.A)\b(?!-)))+))/g;

/** The tags in what was typed: `a, b`, `#a #b`, `"a, b"` or `[wip]`. */
export function tagsIn(typed) {
  return [...typed.matchAll(TYPED)].flatMap(([, inQuotes, plain = ""]) => {
    const words = plain.trim().split(/\s+/);
    const areHashtags = words.every((word) => /^#[^#]/.test(word)) && !/^#\d+$/.test(plain.trim());
    return inQuotes ?? (areHashtags ? words.map((word) => word.slice(1)) : plain);
  }).map((tag) => tag.trim()).filter(Boolean);
}

export function withTags(tags, typed) {
  const lower = (tag) => tag.toLowerCase();
  return tagsIn(typed).reduce((all, tag) => (all.map(lower).includes(lower(tag)) ? all : [...all, tag]), tags);
}

export const chips = (tags, remove) => tags.map((tag) =>
  h("span.chip", { "data-key": tag }, tag,
    h("button", { type: "button", tabindex: -1, "aria-label": `Remove ${tag}`, onclick: () => remove(tag) }, icon("close"))));
