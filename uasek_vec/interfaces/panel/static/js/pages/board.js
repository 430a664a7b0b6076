// Cards that each ask for a decision. While the user looks, no card moves or changes under them:
// a settled one stays where it was, and a new one goes to the end.
//
// An item has a `key`, a `kind` for its badge, its `looks` (all that the user decides by), a
// `heading`, `choices`, and `parts(button)`, which gives its body and its footer.
// A choice has a `label` and a `plan`, or a function that asks for one; and, if it may be applied
// to many, what is `saidOfMany` or a plan for them `together`.

import { canUndo, change, undo } from "../shared/actions.js";
import { h } from "../shared/dom.js";
import { checkbox, failure, icon, number, personalBadge } from "../shared/parts.js";
import { differs } from "../shared/plans.js";

export class Board {
  #cards = new Map();
  #problems = new Map();
  #redraw;

  constructor(redraw) {
    this.#redraw = redraw;
  }

  clear() {
    this.#cards.clear();
  }

  /** Take in what each source has, as read from `readAt` on: `items` and all `keys`, or an `error`. */
  take(sources, readAt) {
    for (const [source, { items, keys, error }] of Object.entries(sources)) {
      this.#problems.set(source, error?.message);
      if (error) continue;
      const [latest, waiting] = [new Map(items.map((item) => [item.key, item])), new Set(keys)];
      for (const item of items) {
        if (!this.#cards.has(item.key)) this.#cards.set(item.key, { source, item, decidedAt: 0 });
      }
      for (const card of this.#cards.values()) {
        if (card.source !== source || card.isBusy || card.decidedAt > readAt) continue;
        const now = latest.get(card.item.key);
        card.isGone = !waiting.has(card.item.key);
        card.changedTo = now && differs(now.looks, card.item.looks) ? now : null;
        if (now && !card.changedTo) card.item = now;
        if (!card.isGone) card.entry = null;
      }
    }
  }

  get isEmpty() {
    return !this.#cards.size && ![...this.#problems.values()].some(Boolean);
  }

  /** The strip above the cards. It keeps its height whatever it holds. */
  bar(...extra) {
    const open = [...this.#cards.values()].filter((card) => isOpen(card) && canBeSelected(card));
    const selected = open.filter((card) => card.isSelected);
    const hasAll = open.length > 0 && selected.length === open.length;
    const offered = selected.flatMap((card) => card.item.choices.filter(isForMany).map((choice) => ({ card, choice })));
    const buttons = [...Map.groupBy(offered, ({ choice }) => choice.label)].map(([label, picks]) =>
      h("button", { "data-key": label, onclick: (event) => this.#decide(picks, event) }, `${label} (${number(picks.length)})`));
    const hasSettled = [...this.#cards.values()].some((card) => !isOpen(card));
    return h("div.bar", {},
      h("label", {},
        checkbox("Select all", hasAll, () => this.#update(open, { isSelected: !hasAll })),
        selected.length ? `${number(selected.length)} selected` : "Select all"),
      selected.length ? buttons : [extra, h("button.quiet", { disabled: !hasSettled, onclick: () => this.#tidy() }, "Clear settled")]);
  }

  cards() {
    return [
      [...this.#cards.values()].map((card) => this.#card(card)),
      [...this.#problems.values()].filter(Boolean).map(failure),
    ];
  }

  #tidy() {
    for (const [key, card] of this.#cards) {
      if (card.changedTo) Object.assign(card, { item: card.changedTo, changedTo: null, isSelected: false });
      else if (!isOpen(card) && !card.isBusy) this.#cards.delete(key);
    }
    this.#redraw();
  }

  #update(cards, fields) {
    for (const card of cards) Object.assign(card, fields);
    this.#redraw();
  }

  #card(card) {
    const { item } = card;
    const button = (choice) => h(choice.isAdvised ? "button.primary" : "button", {
      "data-key": `choice ${item.choices.indexOf(choice) + 1}`,
      onclick: (event) => this.#decide([{ card, choice }], event),
    }, h("kbd", { "aria-hidden": true }, String(item.choices.indexOf(choice) + 1)), choice.label);
    const [body, footer] = item.parts(button);
    const select = () => this.#update([card], { isSelected: !card.isSelected });
    return h(isOpen(card) ? "article.card.open" : "article.card.settled", { "data-key": item.key, "data-kind": item.kind, tabindex: -1, "aria-label": item.kind },
      h("fieldset", { disabled: !isOpen(card) },
        h("header", {},
          canBeSelected(card) && checkbox("Select", isOpen(card) && Boolean(card.isSelected), select),
          h("span.badge.kind", {}, item.kind),
          item.isPersonal && personalBadge(),
          h("span", {}, item.heading)),
        body),
      h("footer", {}, h("fieldset", { disabled: !isOpen(card) }, footer), !isOpen(card) && this.#outcome(card)));
  }

  /** Laid over the footer, so that the card keeps its height. */
  #outcome(card) {
    const { entry, changedTo, isBusy } = card;
    const button = (label, onclick) => h("button", { onclick }, label);
    const outcome = (symbol, text, offer) => h("div.outcome", {}, icon(symbol), h("span", { title: text }, text), offer);
    if (isBusy) return outcome("activity", "Working…");
    if (entry?.undone) return outcome("restore", "Undone.");
    if (entry) return outcome("done", entry.said, canUndo(entry) && button("Undo", () => undo([entry])));
    if (!changedTo) return outcome("done", "No longer waiting: it was settled or edited meanwhile.");
    const look = () => this.#update([card], { item: changedTo, changedTo: null, isSelected: false });
    return outcome("conflict", "It has changed.", button("Show it as it is now", look));
  }

  async #decide(picks, { detail: clicks }) {
    const [cards, { choice }] = [picks.map(({ card }) => card), picks[0]];
    const isTogether = picks.length > 1 && choice.together;
    const plans = isTogether
      ? [await choice.together(cards.map(({ item }) => item))]
      : await Promise.all(picks.map(({ choice: { plan } }) => (plan instanceof Function ? plan() : plan)));
    if (!plans.every(Boolean)) return;
    this.#update(cards, { isBusy: true, isSelected: false });
    this.#focusAfter(cards.at(-1), { preventScroll: clicks > 0 }); // Nothing moves under a pointer.
    const outcomes = await change(plans, choice.saidOfMany);
    cards.forEach((card, place) => {
      const { entry } = outcomes[isTogether ? 0 : place] ?? {};
      Object.assign(card, { entry, isBusy: false, decidedAt: entry ? performance.now() : 0 });
    });
    this.#redraw();
  }

  #focusAfter(card, options) {
    const all = [...this.#cards.values()];
    const next = all.slice(all.indexOf(card)).find(isOpen) ?? all.findLast(isOpen) ?? card;
    document.querySelector(`.card[data-key="${CSS.escape(next.item.key)}"]`)?.focus(options);
  }
}

const isOpen = (card) => !(card.isBusy || card.entry || card.isGone || card.changedTo);
const isForMany = (choice) => choice.saidOfMany || choice.together;
const canBeSelected = (card) => card.item.choices.some(isForMany);
