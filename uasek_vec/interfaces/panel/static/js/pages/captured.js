// The user's own statements, as they were captured: each to keep or to drop.

import { call } from "../shared/api.js";
import { h } from "../shared/dom.js";
import { MOMENT, counted, empty, number, when } from "../shared/parts.js";
import { drop, keep } from "../shared/plans.js";
import { href } from "../shared/route.js";
import { Board } from "./board.js";
import { heading, redraw } from "./frame.js";

const MOST_CARDS = 100;

const board = new Board(redraw);

export const captureAdvice = ({ on }, whenOn) =>
  (on ? whenOn : ["Capture is off here. ", h("code", {}, "memory capture on"), " turns it on."]);

export const captured = {
  async read() {
    const readAt = performance.now();
    const status = await call("capture.status"); // First, since it takes in the turns that wait.
    return { readAt, status, ...await call("statements", { limit: MOST_CARDS }) };
  },
  enter: () => board.clear(),
  take: ({ statements, waiting, readAt }) => board.take({ captured: { items: statements.map(item), keys: waiting } }, readAt),
  parts({ status, statements, waiting }) {
    const more = waiting.length - statements.length;
    return [
      heading("Captured", "What you said that should still hold. Agents recall it already, but it stays private until you keep it."),
      board.isEmpty
        ? empty("captured", "Nothing captured waits", captureAdvice(status, "Rules and decisions that you state to an agent arrive here."))
        : [board.bar(), board.cards()],
      more > 0 && h("p.muted", {}, `${number(more)} more will follow as you decide these.`),
    ];
  },
};

function item(memory) {
  const memories = (items) => items.map((each) => each.memory);
  const choices = [
    { label: "Drop", plan: () => drop([memory]), together: (items) => drop(memories(items)) },
    { label: "Keep", plan: keep([memory]), together: (items) => keep(memories(items)), isAdvised: true },
  ];
  return {
    key: memory.id,
    memory,
    kind: "Statement",
    heading: [`To ${memory.source}, `, when(memory.created_at, MOMENT)],
    looks: memory.content,
    choices,
    parts: (button) => [
      h("div.body", {}, h("blockquote.text", { dir: "auto" }, memory.content)),
      [
        h("div.byline", {},
          h("a", { href: href({ id: memory.id }) }, "Open"),
          memory.access_count > 0 && h("span", {}, counted(memory.access_count, "use"))),
        choices.map(button),
      ],
    ],
  };
}
