// The pending reflection, and the form that decides on it.

import { change } from "./actions.js";
import { h } from "./dom.js";
import { capitalised, counted, number } from "./parts.js";
import { href } from "./route.js";

const SECTIONS = {
  conflicts: "Open conflicts",
  themes: "Themes",
  others: "On their own",
  duplicates: "Likely duplicates",
  fading: "Fading",
};

export function reflectionCard({ reflectionId, query, tokenRequest, counts, entries }) {
  const { totalTokens, extraTokens, extraReason, penaltyTokens, penaltyReason } = tokenRequest;
  const adjustment = (tokens, what, why) =>
    tokens > 0 && h("span", {}, `${number(tokens)} ${what}${why ? `: ${why}` : ""}`);
  return h("div.card", {},
    h("div.body", {},
      h("strong", {}, `Asks for ${number(totalTokens)} tokens`),
      h("div.byline", {},
        h("code", {}, reflectionId),
        query && h("span", {}, `about “${query}”`),
        adjustment(extraTokens, "extra", extraReason),
        adjustment(penaltyTokens, "off as a penalty", penaltyReason)),
      h("details.draft", {},
        h("summary", {}, `Read the draft: ${counted(counts.themes, "theme")} in ` +
          `${counted(counts.memories, "memory", "memories")}, and ${number(counts.fading)} fading`),
        outline(entries))),
    decisionForm(reflectionId, totalTokens));
}

function outline(entries) {
  return Object.entries(SECTIONS).map(([section, heading]) => {
    const within = entries.filter((entry) => entry.section === section);
    return [...Map.groupBy(within, (entry) => entry.theme || heading)].map(([title, group]) => [
      h("h3", {}, title),
      h("ul", {}, group.map(({ quotes, note }) =>
        h("li", {},
          quotes.map(({ id, text }) => h("a", { href: href({ id }) }, text)),
          note && h("span.muted", {}, note)))),
    ]);
  });
}

function decisionForm(id, total) {
  const reason = h("input", { required: true, maxlength: 10000, placeholder: "It goes in the log" });
  const tokens = h("input", { type: "number", min: 1, max: total - 1, value: Math.ceil(total / 2) });
  function decide(decision) {
    const reduced = decision === "reduced";
    if (!reason.reportValidity() || (reduced && !tokens.reportValidity())) return;
    change("reflections.commit", {
      reflection_id: id,
      decision,
      approved_tokens: reduced ? Number(tokens.value) : null,
      reason: reason.value,
    }, `${capitalised(decision)}.`);
  }
  return h("footer.decision", {},
    h("label.reason", {}, "Reason", reason),
    h("label", {}, "Tokens, if reduced", tokens),
    h("button", { onclick: () => decide("rejected") }, "Reject"),
    h("button", { onclick: () => decide("reduced") }, "Reduce"),
    h("button.primary", { onclick: () => decide("approved") }, "Approve"));
}
