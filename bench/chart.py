"""Recall against search time, beside the peers: `make bench-peers OPTIONS=--chart` draws it."""

from pathlib import Path
from typing import Any

from matplotlib.figure import Figure
from matplotlib.ticker import ScalarFormatter

from bench.data import label

CHART = Path(__file__).parents[1] / "docs/images/recall-and-speed.png"


def draw_chart(recalls: dict[str, Any], speeds: dict[str, Any]) -> None:
    figure = Figure(figsize=(8, 4.2), dpi=110, layout="constrained")
    axes = figure.subplots()
    for system, modes in recalls.items():
        colour = "#0f766e" if system == "uasek-vec" else "#6b7280"
        for mode, suites in modes.items():
            point = (speeds[system]["modes"][mode][0], suites["LoCoMo"][2])
            axes.scatter(*point, color=colour, s=60)
            # These two would run into their neighbours.
            shift = {"vector": (-8, 6), "hybrid": (8, -10)}.get(mode, (8, -3))
            offset = {"xytext": shift, "textcoords": "offset points"}
            offset["ha"] = "left" if shift[0] > 0 else "right"
            axes.annotate(label(system, mode), point, color=colour, fontsize=9, **offset)
    axes.set(xscale="log", ylim=(30, 95), ylabel="LoCoMo recall@10")
    axes.set_xlabel("Median search time at 10,000 memories, in ms (log scale)")
    axes.set_xlim(1, axes.get_xlim()[1] * 4)
    axes.xaxis.set_major_formatter(ScalarFormatter())
    axes.spines[["top", "right"]].set_visible(False)
    axes.grid(alpha=0.25)
    figure.savefig(CHART)
