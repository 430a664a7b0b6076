"""`import --sync`: making the store follow some files, all at once or not at all."""

from collections import Counter, defaultdict
from collections.abc import Iterable, Iterator, Mapping
from datetime import timedelta
from typing import Literal, NamedTuple

from uasek_vec import limits, times
from uasek_vec.conflicts.findings import declare_conflict
from uasek_vec.engine.call import Call
from uasek_vec.engine.writing import prepare, put, transact
from uasek_vec.errors import RefusedError
from uasek_vec.memories.bulk import (
    Located,
    checked,
    is_users_own,
    purged_warning,
    secrets_warning,
    stored_as,
)
from uasek_vec.memories.citations import note_cited_files
from uasek_vec.progress import OnProgress
from uasek_vec.records import ARCHIVE, USERS_OWN_STORES, Memory, content_hash, new_id
from uasek_vec.results import BulkResult
from uasek_vec.storage.filters import ACTIVE, Condition
from uasek_vec.storage.meta import PURGED, SYNCED
from uasek_vec.storage.origins import Origin, Sighting
from uasek_vec.storage.traces import heading_ends, sentences_of, was_erased
from uasek_vec.text.redaction import looks_secret
from uasek_vec.transfer.matching import Held, Line, Matching
from uasek_vec.transfer.reading import Changes

Outcome = Literal["added", "already_there", "edited", "moved", "archived", "restored"]

_GONE = "It is no longer in "
_BOTH_CHANGED = "It was edited both here and in the file that it came from."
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
        self._purged: list[str] = []
        self._replaced: list[Memory] = []
        self._held = [*self._with_origins(), *self._without_origins(lines)]

        matching = Matching(lines, self._held)
        matching.pair_the_unchanged()
        matching.lines = [line for line in matching.lines if not self._is_settled(line)]
        matching.held = self._unclaimed(matching.held)
        matching.pair_the_changed()
        for line, held in matching.pairs.items():
            self._follow(line, held)
        for line in matching.lines:
            self._add(line, line.record.memory)
        for held in self._unclaimed(matching.held):
            self._drop(held)
        self._restore_the_orphaned()
        self._warn()

    def write(self) -> "_Plan":
        call, table = self._call, self._call.memories
        stated = {before.id: table.stated_at(before) for before, _ in self._moved}
        for memory in self._puts:
            put(call, memory)
        call.jobs.add_for(table.seq_of(each.id) for each in self._puts if each.is_active)
        for before, after in self._moved:
            table.set_stated(after.id, stated[after.id])
            call.decisions.carry_over(before, after)
        call.verdicts.carry_over({before.content: after.content for before, after in self._moved})
        for kept, added in self._conflicts:
            declare_conflict(call, kept, added, _BOTH_CHANGED)
        for origin in (origin for each in self._held for origin in each.origins):
            call.origins.put(origin._replace(has_left=True))
        for origin in self._origins:
            call.origins.put(origin)
        for name, file in self._files.items():
            call.meta.set(SYNCED + name, file.signature)
        note_cited_files(call, (each.content for each in self.worded_anew))
        return self

    def _unclaimed(self, held: list[Held]) -> list[Held]:
        claimed = {origin.memory for origin in self._origins}
        return [each for each in held if each.memory.id not in claimed]

    def _is_settled(self, line: Line) -> bool:
        """Whether the store has it already, from elsewhere, or has purged it."""
        call, record = self._call, line.record
        stored = stored_as(call, record)
        if stored is None:
            return self._is_purged(line)
        files = {origin.file for origin in call.origins.of([stored.id])}
        if stored.content == line.content:
            self._keep(line, stored)
        elif files and not files & self._files.keys():
            raise RefusedError(
                f"{record.place}: the id {stored.id!r} is here from {min(files)} with other text, "
                "so nothing was saved. To keep both, import with --id-prefix."
            )
        else:
            self._dispute(line, stored)
        return True

    def _is_purged(self, line: Line) -> bool:
        meta, texts = self._call.meta, [line.content, line.own_text, *sentences_of(line.own_text)]
        if meta.get(PURGED + line.record.memory.id) == "" or was_erased(meta, texts):
            self._purged.append(line.record.place)
            return True
        return False

    def _keep(self, line: Line, memory: Memory) -> None:
        if _was_archived_by_sync(memory):
            self._put("restored", line, memory.changed(**dict.fromkeys(ARCHIVE)))
        elif is_users_own(self._call, memory, line.record):
            self.counts["already_there"] += 1
        else:
            self._note("already_there", line, memory)
            self._replaced += [memory] if memory.replaced_by else []

    def _follow(self, line: Line, held: Held) -> None:
        memory, is_reworded = held.memory, line.own_text.split() != held.own_text.split()
        is_forgotten = not memory.is_active and not _was_archived_by_sync(memory)
        if line.content == memory.content:
            self._keep(line, memory)
        elif held.is_edited and not is_reworded:
            self.counts["already_there"] += 1
            unchanged = held.origins[0]._replace(last_seen=self._now, has_left=False)
            self._origins += [unchanged._replace(file=each.file) for each in line.sightings]
        elif is_reworded and self._is_purged(line):
            self._drop(held)
        elif held.is_edited:
            self._dispute(line, memory)
        elif not line.record.has_id and (
            self._is_held_elsewhere(held) or (is_reworded and is_forgotten)
        ):
            self._add(line, line.record.memory)
        else:
            self._rewrite(line, held, "edited" if is_reworded else "moved")

    def _rewrite(self, line: Line, held: Held, outcome: Outcome) -> None:
        """Its title and source follow too, unless they were changed here."""
        memory, given = held.memory, line.record.memory
        fields = {
            name: getattr(given, name)
            for name in ("content", "title", "source")
            if getattr(memory, name) == getattr(held.imported, name)
        }
        is_back = _was_archived_by_sync(memory)
        changed = memory.changed(**fields, **dict.fromkeys(ARCHIVE if is_back else ()))
        self._put("restored" if is_back else outcome, line, changed)
        self.worded_anew.append(changed)
        self._moved += [(memory, changed)] if outcome == "moved" else []

    def _dispute(self, line: Line, kept: Memory) -> None:
        """The file's text becomes a memory of its own, and the user chooses."""
        self._kept.append(kept.id)
        if rival := stored_as(self._call, line.record._replace(has_id=False)):
            self._keep(line, rival)
        else:
            self._add(line, rival := line.record.memory.model_copy(update={"id": new_id()}))
            self._conflicts.append((kept, rival))

    def _drop(self, held: Held) -> None:
        memory = held.memory
        if held.has_left or not memory.is_active or self._is_held_elsewhere(held):
            return
        is_promoted = memory.store != held.imported.store and memory.store in USERS_OWN_STORES
        if held.is_edited or is_promoted:
            self._kept.append(memory.id)
        else:
            reason = f"{_GONE}{held.origins[0].file}."[: limits.REASON_CHARACTERS]
            self._puts.append(memory.changed(archived_at=times.now(), archive_reason=reason))
            self.counts["archived"] += 1

    def _restore_the_orphaned(self) -> None:
        """A line is back whose replacement has gone. Or neither would be left."""
        archived = {each.id for each in self._puts if not each.is_active}
        for memory in self._replaced:
            if (heir := self._call.memories.heir_of(memory)) and heir.id in archived:
                self._puts.append(memory.changed(**dict.fromkeys(ARCHIVE)))
                self.counts["already_there"] -= 1
                self.counts["restored"] += 1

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
        """By another synced file."""
        return any(
            origin.file not in self._files
            and not origin.has_left
            and self._call.meta.get(SYNCED + origin.file) is not None
            and origin.content_hash == content_hash(held.memory.content)
            and (self._call.caller.is_remote or (self._call.root / origin.file).is_file())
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
        ends = heading_ends(imported.content)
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
        self.warnings += secrets_warning(secrets) + purged_warning(self._purged)


def _was_archived_by_sync(memory: Memory) -> bool:
    return (memory.archive_reason or "").startswith(_GONE)
