// The card of the pending reflection.

import { h } from "../shared/dom.js";
import { capitalised, counted, countedMemories, number } from "../shared/parts.js";
import { recall, remember } from "../shared/remembered.js";
import { href } from "../shared/route.js";

const SECTIONS = {
  conflicts: "Open conflicts",
  themes: "Themes",
  others: "On their own",
  duplicates: "Likely duplicates",
  fading: "Fading",
};

export function reflectionItem({ reflectionId, createdAt, query, tokenRequest, counts, entries }) {
  const { totalTokens, extraTokens, extraReason, penaltyTokens, penaltyReason } = tokenRequest;
  const key = `reflection ${reflectionId}`;
  const typed = { reason: "", tokens: totalTokens, ...recall(key, {}) };
  const field = (name) => document.querySelector(`[data-key="${key}"] [name=${name}]`);
  const oninput = () => remember(key, { reason: field("reason").value, tokens: field("tokens").value });

  /** What is granted is what the field holds, so one button serves for all of it and for less. */
  function plan(isApproved) {
    if (!field("reason").reportValidity() || (isApproved && !field("tokens").reportValidity())) return null;
    const tokens = isApproved ? field("tokens").valueAsNumber : 0;
    const decision = !isApproved ? "rejected" : tokens < totalTokens ? "reduced" : "approved";
    const args = { reflection_id: reflectionId, decision, approved_tokens: tokens, reason: field("reason").value };
    return {
      step: ["reflections.commit", { ...args, if_version: createdAt }],
      said: `${capitalised(decision)} the reflection: ${number(tokens)} of ${number(totalTokens)} tokens.`,
    };
  }
  const choices = [
    { label: "Reject", plan: () => plan(false) },
    { label: "Approve", plan: () => plan(true), isAdvised: true },
  ];
  const adjustment = (tokens, what, why) =>
    tokens > 0 && h("span", {}, `${number(tokens)} ${what}${why ? `: ${why}` : ""}`);
  return {
    key,
    kind: "Reflection",
    heading: `Asks for ${number(totalTokens)} tokens. A decision on it is final.`,
    looks: entries,
    choices,
    parts: (button) => [
      h("div.body", {},
        h("div.byline", {},
          h("code", {}, reflectionId),
          query && h("span", {}, `about “${query}”`),
          adjustment(extraTokens, "extra", extraReason),
          adjustment(penaltyTokens, "off as a penalty", penaltyReason)),
        h("details.draft", {},
          h("summary", {}, `Read the draft: ${counted(counts.themes, "theme")} in ` +
            `${countedMemories(counts.memories)}, and ${number(counts.fading)} fading`),
          outline(entries)),
        h("div.decision", {},
          h("label", {}, "Reason", h("input", {
            name: "reason", value: typed.reason, required: true, maxlength: 10000, placeholder: "It goes in the log", oninput,
          })),
          h("label", {}, "Tokens to grant", h("input", {
            name: "tokens", value: typed.tokens, required: true, type: "number", min: 1, max: totalTokens, oninput,
          })))),
      choices.map(button),
    ],
  };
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
