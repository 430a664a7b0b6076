"""Fit the weights of the signs in `models/judge.json`: python -m training.judge.weigh

The judge's training notes were written to mislead it, so they say little of how often a word of
change means an update. The weights are fitted on the benchmark's projects instead, and on short
statements that the adapter never saw. They are also fitted once without each project, and the
benchmark scores that project with those. Run this after `make graphs setup`.
"""

import json
from collections.abc import Iterator, Mapping, Sequence

from sklearn.feature_extraction import DictVectorizer
from sklearn.linear_model import LogisticRegression

from bench import current_fact
from bench.data import DATA, read
from training.judge.corpus import Example, alone, earlier_neighbours, statements
from uasek_vec.config import Settings
from uasek_vec.conflicts.judging import weighing
from uasek_vec.conflicts.judging.judge import Judge
from uasek_vec.conflicts.judging.reading import are_notes
from uasek_vec.inference.models import Models
from uasek_vec.inference.runtime import Embedder

# What a false alarm costs, where a miss costs 1. Conflicts are commoner among the labelled pairs
# than in a store; among a month's notes they are as common as they really are.
FALSE_ALARM_COST = {"note": 0.4, "sibling": 3, "edit": 3, "statement": 1.5}


def benchmark_pairs(embedder: Embedder) -> Iterator[Example]:
    for project, notes in current_fact.month_notes():
        updates = {
            (notes[old]["content"], x["content"]) for x in notes.values() for old in x["outdates"]
        }
        texts = [note["content"] for note in notes.values()]
        yield from _among(texts, updates, "note", project, embedder)
    for project, pieces in current_fact.instruction_pieces():
        yield from _among(pieces, set(), "sibling", project, embedder)
    for pair in read(DATA / "updates" / "dev.jsonl"):
        texts = pair["a"], pair["b"]
        yield Example(*texts, pair["label"], "edit", pair["repo"], alone(*texts, embedder))


def _among(
    texts: list[str], updates: set[tuple[str, str]], kind: str, project: str, embedder: Embedder
) -> Iterator[Example]:
    for newer, nearest in zip(texts, earlier_neighbours(texts, embedder), strict=True):
        for older, nearness in ((texts[at], nearness) for at, nearness in nearest[:3]):
            label = "conflict" if (older, newer) in updates else "compatible"
            yield Example(older, newer, label, kind, project, nearness)


def judged_pairs(models: Models) -> dict[Example, float]:
    """Those that the judge would read whole, with its answers."""
    unseen = (each for each in statements(models.embedder) if each.is_held_out)
    pairs = [*benchmark_pairs(models.embedder), *unseen]
    pairs = [each for each in pairs if each.nearness.is_promising and are_notes(each[:2])]
    return dict(zip(pairs, Judge(models).clashes([each[:2] for each in pairs]), strict=True))


def fitted(pairs: Sequence[Example], clashes: Mapping[Example, float]) -> dict[str, float]:
    columns = DictVectorizer(sparse=False)
    signs = [weighing.signs(clashes[each], each[:2], each.nearness) for each in pairs]
    labels = [each.label == "conflict" for each in pairs]
    costs = [1 if each.label == "conflict" else FALSE_ALARM_COST[each.kind] for each in pairs]
    model = LogisticRegression(fit_intercept=False, C=3)
    model.fit(columns.fit_transform(signs), labels, sample_weight=costs)
    return dict(zip(columns.feature_names_, model.coef_[0].round(2).tolist(), strict=True))


def write_weights(clashes: Mapping[Example, float]) -> None:
    fit = {"about": "Made by training/judge/weigh.py.", "weights": fitted([*clashes], clashes)}
    weighing.WEIGHTS_FILE.write_text(json.dumps(fit, indent=2) + "\n")
    projects = {each.project for each in clashes if each.kind != "statement"}
    folds = {
        current_fact.fold_of(project): fitted([x for x in clashes if x.project != project], clashes)
        for project in projects
    }
    lines = (json.dumps({"without": name, **folds[name]}) + "\n" for name in sorted(folds))
    current_fact.FOLDS_FILE.write_text("".join(lines))


if __name__ == "__main__":
    write_weights(judged_pairs(Models(Settings.from_environment().models)))
