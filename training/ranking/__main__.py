"""Fit the ranking and the offers: python -m training.ranking [FOLDER FOR THE STORES]

It writes three files in `models/`, and the benchmark's weights for each fold. Then it prints what
each kind of sign is worth, on the folds that were left out.
"""

import json
import random
import sys
from collections import defaultdict
from collections.abc import Sequence
from pathlib import Path
from tempfile import TemporaryDirectory

import numpy as np

from bench import data
from training.ranking import gate, weights
from training.ranking.examples import Example, examples
from uasek_vec import Settings
from uasek_vec.inference.models import Models
from uasek_vec.search import offering, ranking, tasks

WRITTEN_PROMPTS_READ = 1_000
GROUPS = {
    "keywords": ["keyword score", "words", "every word", "identifier"],
    "neighbours": ["words just before", "words nearby", "question before", "two before", "next"],
    "a conversation's signs": ["episode", "late in episode", "only asks", "other speaker"],
    "time phrases": ["saved then", "about then", "says when"],
    "a long query's signs": ["like everything", "same opening"],
    "the task's map": [tasks.SUITS],
}
COLUMNS = [
    ("Written notes", 3),
    ("Written instructions", 3),
    ("History", 5),
    ("LoCoMo", 10),
    ("XQuAD same", 1),
    ("XQuAD across", 1),
]


def main(stores: Path) -> None:
    everything = list(examples(stores))
    asked = [each for each in everything if each.is_whole_store and each.suite != "Idle"]
    taught = [each for each in asked if each.gains.any()]
    # The last is for a fold that does not exist, and so is fitted on all.
    parts = [[each for each in taught if each.fold != fold] for fold in range(data.FOLDS + 1)]
    first = list(map(weights.fit_first_stage, parts))
    write(ranking.WEIGHTS_FILE, ranking.weights() | first[-1])
    ranking.weights.cache_clear()

    maps, mapped = gate.fit_maps(everything)
    np.savez(tasks.MAPS_FILE, **{k: v.astype(np.float16) for k, v in maps._asdict().items()})
    write(offering.WEIGHTS_FILE, gate.fit_offers(everything, mapped))
    for each, signs in zip(everything, mapped, strict=True):
        each.evidence.signs[tasks.SUITS] = signs[tasks.SUITS]

    models = Models(Settings.from_environment().models)
    written = random.sample([each for each in taught if each.is_written], WRITTEN_PROMPTS_READ)
    for each in [*written, *(each for each in taught if not each.is_written)]:
        weights.add_second_opinion(each, first[each.fold], models)
    both = [w | weights.fit_second_stage(part, w) for part, w in zip(parts, first, strict=True)]
    write(ranking.WEIGHTS_FILE, both[-1])
    data.LEFT_OUT_FILE.write_text("[\n" + ",\n".join(map(json.dumps, both[:-1])) + "\n]\n")

    scored = [each for each in asked if each.gains.any() or not each.is_written]
    rows = [["all signs", *recalls(scored, first)]]
    for name, signs in GROUPS.items():
        without = [each | dict.fromkeys(signs, 0) for each in first]
        rows.append([f"without {name}", *recalls(scored, without)])
    header = ["", *(f"{suite} @{k}" for suite, k in COLUMNS)]
    data.print_table("The first stage, on folds left out of the fit", header, rows)


def write(path: Path, fitted: dict[str, float]) -> None:
    fit = {"about": "Made by `python -m training.ranking`.", "weights": fitted}
    path.write_text(json.dumps(fit, indent=2) + "\n")


def recalls(scored: Sequence[Example], by_fold: Sequence[weights.Weights]) -> list[float]:
    found, depth = defaultdict(list), dict(COLUMNS)
    for each in scored:
        best = each.best_of_each_memory(weights.points(each, by_fold[each.fold]))
        found[each.suite].append(100 * min(each.gains[best[: depth.get(each.suite, 0)]].sum(), 1))
    return [float(np.mean(found[suite])) for suite in depth]


if __name__ == "__main__":
    with TemporaryDirectory() as scratch:
        data.keep_from_the_users_stores(Path(scratch))
        main(Path(sys.argv[1] if sys.argv[1:] else scratch))
