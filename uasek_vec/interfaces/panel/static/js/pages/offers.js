// What was put before an agent unasked, and why.

import { call } from "../shared/api.js";
import { h } from "../shared/dom.js";
import { TIME, badge, dot, empty, when } from "../shared/parts.js";
import { href } from "../shared/route.js";
import { heading, timeline } from "./frame.js";

const MOST_OFFERS = 200;
const OCCASIONS = {
  "session-start": "as it started",
  prompt: "with a prompt",
  "sub-agent": "for a sub-agent",
};
const REASONS = {
  core: "A core memory, which every agent gets",
  relevant: "It bears on the prompt",
  "cites the file": "It names that file",
  "recent work": "It tells where things stood",
  "asked for": "The prompt asked for it",
  conflict: "It disagrees with another that was offered",
};

export const offers = {
  read: () => call("capture.offers", { limit: MOST_OFFERS }),
  parts(found) {
    const together = [...Map.groupBy(found.offers, ({ conversation, at }) => `${conversation} ${at}`)];
    return [
      heading("Offered", "What agents were given without asking, and why. Open one to correct or archive it."),
      timeline(together, ([, [first]]) => first.at, entry),
      !together.length && empty("offers", "Nothing has been offered yet", "A connected agent gets the memories that bear on its work."),
    ];
  },
};

function entry([key, made]) {
  const [{ at, host, event, file }] = made;
  return h("li", { "data-key": key },
    when(at, TIME),
    h("div.entry", {},
      h("p.muted", {}, `To ${host || "an agent"}, `, file ? ["as it opened ", h("code", {}, file)] : OCCASIONS[event] ?? event),
      made.map(({ memory, why, chance }) =>
        h("a.offer", { href: href({ id: memory.id }) },
          dot(memory.store),
          h("strong", { dir: "auto" }, memory.title),
          memory.archived_at && badge("archived since"),
          h("span.muted", {}, REASONS[why] ?? why, chance != null && ` · ${Math.round(100 * chance)}%`)))));
}
