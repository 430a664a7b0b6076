"""`import --sync`: making the store follow some files, all at once or not at all."""

import re
from collections import Counter, defaultdict
from collections.abc import Iterable, Iterator, Mapping
from datetime import timedelta
from typing import Literal, NamedTuple

from uasek_vec import limits, times
from uasek_vec.conflicts.findings import declare_conflict
from uasek_vec.engine.call import Call
from uasek_vec.engine.writing import prepare, put, transact
from uasek_vec.memories.bulk import (
    Located,
    checked,
    purged_warning,
    secrets_warning,
    stored_as,
    was_erased,
)
from uasek_vec.memories.citations import note_present, present_in
from uasek_vec.progress import OnProgress
from uasek_vec.records import ARCHIVE, Memory, content_hash, new_id
from uasek_vec.results import BulkResult
from uasek_vec.storage.filters import ACTIVE, Condition
from uasek_vec.storage.jobs import Job
from uasek_vec.storage.meta import PURGED, SYNCED
from uasek_vec.storage.origins import Origin, Sighting
from uasek_vec.text.redaction import looks_secret
from uasek_vec.transfer.matching import Held, Line, Matching
from uasek_vec.transfer.reading import Changes

Outcome = Literal["added", "already_there", "edited", "moved", "archived", "restored", "purged"]

_GONE = "It is no longer in "
_BOTH_CHANGED = "It was edited both here and in the file that it came from."
_HEADING_END = re.compile(r":\s")
_ONE_IMPORT = timedelta(seconds=1)


class SyncedFile(NamedTuple):
    label: str
    """The source of its memories."""
    signature: str


def sync(
    call: Call,
    records: Iterable[Located],
    files: Mapping[str, SyncedFile],
    *,
    dry_run: bool,
    progress: OnProgress,
) -> tuple[BulkResult, Changes]:
    """`files` is filled as `records` are read. One that is not among them is left alone."""
    lines = _lines_in(call, records)
    with call.db.read():
        plan = _Plan(call, lines, files)
    if not dry_run and (lines or call.db.on_disk):
        prepare(call, plan.worded_anew, progress, len(plan.worded_anew))
        # Planned again, since others may have written in the meantime.
        plan = transact(call, lambda: _Plan(call, lines, files).write())
        plan.warnings += call.update_index(progress)
    counts = {str(outcome): count for outcome, count in plan.counts.items()}
    return BulkResult(**counts, warnings=plan.warnings), Changes(**counts)


def _lines_in(call: Call, records: Iterable[Located]) -> list[Line]:
    lines: dict[str, Line] = {}
    for fields in records:
        record, earlier = checked(call, fields, fields.where)
        if not earlier:
            call.spool.add_record(record)
        line = lines.setdefault((earlier or record).memory.id, Line(record))
        line.sightings.append(fields.sighting or Sighting(""))
    return list(lines.values())


class _Plan:
    def __init__(self, call: Call, lines: list[Line], files: Mapping[str, SyncedFile]) -> None:
        self._call, self._files = call, files
        self._now = times.to_microseconds(times.now())
        self.counts = Counter[Outcome]()
        self.warnings: list[str] = []
        self.worded_anew: list[Memory] = []
        self._puts: list[Memory] = []
        self._moved: list[tuple[Memory, Memory]] = []
        self._conflicts: list[tuple[Memory, Memory]] = []
        self._origins: list[Origin] = []
        self._kept: list[str] = []
        self._held = [*self._with_origins(), *self._without_origins(lines)]

        matching = Matching(lines, self._held)
        matching.pair_the_unchanged()
        matching.lines = [line for line in matching.lines if not self._is_settled(line)]
        taken = {origin.memory for origin in self._origins}
        matching.held = [each for each in matching.held if each.memory.id not in taken]
        matching.pair_the_changed()
        for line, held in matching.pairs.items():
            self._follow(line, held)
        for line in matching.lines:
            self._add(line, line.record.memory)
        for held in matching.held:
            self._drop(held)
        self._warn()

    def write(self) -> "_Plan":
        call, table = self._call, self._call.memories
        stated = {before.id: table.stated_at(before) for before, _ in self._moved}
        last_before = table.last_seq()
        for memory in self._puts:
            put(call, memory)
            if (seq := table.seq_of(memory.id)) <= last_before and memory.is_active:
                call.jobs.add(Job(seq - 1, seq))
        call.jobs.add(Job(last_before, table.last_seq()))
        for before, after in self._moved:
            table.set_stated(after.id, stated[after.id])
            call.decisions.carry_over(before, after)
        for kept, added in self._conflicts:
            declare_conflict(call, kept, added, _BOTH_CHANGED)
        standing = {origin[:2] for origin in self._origins}
        call.origins.remove(o for each in self._held for o in each.origins if o[:2] not in standing)
        for origin in self._origins:
            call.origins.put(origin)
        for name, file in self._files.items():
            call.meta.set(SYNCED + name, file.signature)
        note_present(call, present_in((each.content for each in self.worded_anew), call.root))
        return self

    def _is_settled(self, line: Line) -> bool:
        """Whether the store has it already, from elsewhere, or has purged it."""
        call, record = self._call, line.record
        stored = call.memories.get(record.memory.id) if record.has_id else stored_as(call, record)
        if stored is None:
            is_purged = call.meta.get(PURGED + record.memory.id) is not None
            if is_purged := is_purged or was_erased(call, line.content, line.own_text):
                self.counts["purged"] += 1
            return is_purged
        if stored.content != line.content:
            self._dispute(line, stored)
        elif (stored.archive_reason or "").startswith(_GONE):
            self._put("restored", line, stored.changed(**dict.fromkeys(ARCHIVE)))
        else:
            self._note("already_there", line, stored)
        return True

    def _follow(self, line: Line, held: Held) -> None:
        memory, is_reworded = held.memory, line.own_text.split() != held.own_text.split()
        if line.content == memory.content:
            self._note("already_there", line, memory)
        elif held.is_edited and not is_reworded:
            self.counts["already_there"] += 1
            self._origins += [
                held.origins[0]._replace(file=each.file, last_seen=self._now)
                for each in line.sightings
            ]
        elif is_reworded and was_erased(self._call, line.content, line.own_text):
            self.counts["purged"] += 1
            self._drop(held)
        elif self._is_held_elsewhere(held) or (is_reworded and not memory.is_active):
            self._add(line, line.record.memory.model_copy(update={"id": new_id()}))
        elif held.is_edited:
            self._dispute(line, memory)
        else:
            given = line.record.memory
            labels = {
                name: getattr(given, name)
                for name in ("title", "source")
                if getattr(memory, name) == getattr(held.imported, name)
            }
            changed = memory.changed(content=given.content, **labels)
            self._put("edited" if is_reworded else "moved", line, changed)
            self.worded_anew.append(changed)
            self._moved += [] if is_reworded else [(memory, changed)]

    def _dispute(self, line: Line, kept: Memory) -> None:
        """The file's text becomes a memory of its own, and the user chooses."""
        self._kept.append(kept.id)
        if rival := stored_as(self._call, line.record._replace(has_id=False)):
            self._note("already_there", line, rival)
        else:
            self._add(line, rival := line.record.memory.model_copy(update={"id": new_id()}))
            self._conflicts.append((kept, rival))

    def _drop(self, held: Held) -> None:
        memory = held.memory
        if not memory.is_active or self._is_held_elsewhere(held):
            return
        if held.is_edited:
            self._kept.append(memory.id)
        else:
            reason = f"{_GONE}{held.origins[0].file}."[: limits.REASON_CHARACTERS]
            self._puts.append(memory.changed(archived_at=times.now(), archive_reason=reason))
            self.counts["archived"] += 1

    def _add(self, line: Line, memory: Memory) -> None:
        self._put("added", line, memory)
        self.worded_anew.append(memory)

    def _put(self, outcome: Outcome, line: Line, memory: Memory) -> None:
        self._puts.append(memory)
        self._note(outcome, line, memory)

    def _note(self, outcome: Outcome, line: Line, memory: Memory) -> None:
        self.counts[outcome] += 1
        self._origins += [each.origin_of(memory, self._now) for each in line.sightings if each.file]

    def _is_held_elsewhere(self, held: Held) -> bool:
        """By a file that is no part of this sync."""
        return any(
            origin.file not in self._files
            and origin.content_hash == content_hash(held.memory.content)
            and (self._call.root / origin.file).is_file()
            for origin in self._call.origins.of([held.memory.id])
        )

    def _with_origins(self) -> Iterator[Held]:
        table, by_memory = self._call.memories, defaultdict[str, list[Origin]](list)
        for origin in (each for file in self._files for each in self._call.origins.in_file(file)):
            by_memory[origin.memory].append(origin)
        for memory_id, origins in by_memory.items():
            origins.sort(key=lambda origin: -origin.last_seen)
            memory = table.find(memory_id)
            versions = (*table.versions(memory_id), memory)
            digest = origins[0].content_hash
            if imported := next((v for v in versions if content_hash(v.content) == digest), None):
                yield Held(memory, imported, origins)

    def _without_origins(self, lines: list[Line]) -> Iterator[Held]:
        """What an earlier release or a teammate imported is known by its source alone, which two
        files can share. So each import is taken only if the file still has half of it."""
        own_texts = defaultdict[str, set[str]](set)
        for line in lines:
            for sighting in (each for each in line.sightings if each.part is not None):
                own_texts[sighting.file].add(line.own_text)
        for name, texts in own_texts.items():
            if name in self._files and self._call.meta.get(SYNCED + name) is None:
                for batch in self._imports_from(self._files[name].label):
                    held = [self._adopted(name, memory, texts) for memory in batch]
                    if 2 * sum(each.own_text in texts for each in held) >= len(held):
                        yield from (x for x in held if not self._call.origins.of([x.memory.id]))

    def _imports_from(self, source: str) -> list[list[Memory]]:
        batches: list[list[Memory]] = []
        for memory in self._call.memories.matching((ACTIVE, Condition("source", "=", source))):
            if not batches or memory.created_at - batches[-1][-1].created_at > _ONE_IMPORT:
                batches.append([])
            batches[-1].append(memory)
        return batches

    def _adopted(self, file: str, memory: Memory, own_texts: set[str]) -> Held:
        imported = next(iter(self._call.memories.versions(memory.id)), memory)
        ends = [found.end() for found in _HEADING_END.finditer(imported.content[:1_000])]
        known = (end for end in (0, *ends) if imported.content[end:] in own_texts)
        day = str(memory.created_at.date()) if memory.store == "episodic" else ""
        sighting = Sighting(file, next(known, next(iter(ends), 0)), day)
        return Held(memory, imported, [sighting.origin_of(imported, self._now)])

    def _warn(self) -> None:
        if self._kept:
            self.warnings.append(
                f"These were edited here, so they were kept: {', '.join(self._kept[:20])}."
                + " `memory conflicts` shows them beside the file's text." * bool(self._conflicts)
            )
        secrets = [each.id for each in self.worded_anew if looks_secret(each.content)]
        self.warnings += secrets_warning(secrets) + purged_warning(self.counts["purged"])
