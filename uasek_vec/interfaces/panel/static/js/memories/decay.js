// A plot of a memory's decay, from its last use until a year from now.

import { h, svg } from "../shared/dom.js";
import { when } from "../shared/parts.js";

const DAY_MS = 86_400_000;

export function decayPlot(memory, { now, idle_days, span_days, curve }) {
  // The plot is 100 by 100 and is stretched to fit; its strokes are not.
  const y = (decay) => 100 * (1 - decay);
  const line = curve.map((decay, step) => `${(100 * step) / (curve.length - 1)},${y(decay)}`);
  const today = (100 * idle_days) / span_days;
  const caption = memory.store === "vault"
    ? "The vault never fades."
    : `${now.toFixed(2)} today, and ${curve.at(-1).toFixed(2)} in a year if it is not used. ` +
      "Decay lowers its rank a little, and never deletes it.";
  const plot = { viewBox: "0 0 100 100", preserveAspectRatio: "none", role: "img" };
  return h("figure.decay", { "data-store": memory.store },
    h("div.scale", { "aria-hidden": true }, ["1", "0.5", "0"].map((mark) => h("span", {}, mark))),
    svg("svg", { ...plot, "aria-label": "Decay over time" },
      svg("path.grid", { d: "M0 0H100M0 50H100M0 100H100" }),
      svg("polygon.area", { points: `0,100 ${line.join(" ")} 100,100` }),
      svg("polyline.curve", { points: line.join(" ") }),
      svg("path.today", { d: `M${today} ${y(now)}V100` }),
      svg("path.point", { d: `M${today} ${y(now)}h0` })),
    h("div.dates", {},
      h("span", {}, "Last used ", when(memory.last_accessed_at)),
      when(Date.parse(memory.last_accessed_at) + span_days * DAY_MS)),
    h("figcaption", {}, caption));
}
