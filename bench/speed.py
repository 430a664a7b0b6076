"""Warm searches and bulk import at 10,000 memories, then the same stores as whole processes."""

from pathlib import Path
from typing import Any

from bench import data, measure, processes
from uasek_vec import Settings
from uasek_vec.inference.models import Models


def run(scratch: Path) -> None:
    folders = {system: scratch / system for system in ("uasek-vec", "baseline")}
    print_speed({name: measure.in_own_process("speed", name, at) for name, at in folders.items()})
    processes.run(folders["uasek-vec"], folders["baseline"])


def print_speed(speeds: dict[str, Any]) -> None:
    baseline, rate = speeds["baseline"]["modes"]["default"], speeds["baseline"]["import"]
    forward_pass = measure.latencies(
        Models(Settings.from_environment().models).embedder.embed_query
    )
    searches = {
        (data.label(system, mode), measured["paths"][mode]): times
        for system, measured in speeds.items()
        for mode, times in measured["modes"].items()
    } | {("the embedder's forward pass alone", ""): forward_pass}
    data.print_table(
        f"A warm search at {measure.MEMORIES:,} memories",
        ["", "path", "p50 ms", "p95 ms", "p50 over the baseline", "p95 over the baseline"],
        [
            [
                *names,
                *times,
                *(f"{one / other:.2f}×" for one, other in zip(times, baseline, strict=True)),
            ]
            for names, times in searches.items()
        ],
    )
    data.print_table(
        "Bulk import",
        ["", "memories a second", "over the baseline"],
        [
            [name, round(s["import"]), f"{s['import'] / rate:.2f}×"]
            for name, s in speeds.items()
            if s["import"]
        ],
    )
