"""Starts the workers, kills them, and holds the store to all that it acknowledged."""

import fcntl
import json
import os
import random
import shutil
import signal
import subprocess
import sys
import tempfile
import time
from collections import Counter, defaultdict
from concurrent.futures import ThreadPoolExecutor
from contextlib import closing, suppress
from itertools import cycle, islice
from pathlib import Path

from tests.conftest import REPOSITORY, inside
from tests.maintenance.stores import database_of, everything, files_holding, notes, quick_search
from tests.torture.doors import DOORS
from tests.torture.worker import AIMED, IMPORTED, JUDGED, RESTORED
from uasek_vec import MemoryStore
from uasek_vec.conflicts import backlog
from uasek_vec.records import content_hash
from uasek_vec.storage.connections import backups
from uasek_vec.storage.database import Scratch
from uasek_vec.storage.soundness import examine, require_sound
from uasek_vec.storage.tables import Tables

_HANG_SECONDS = 300
# Most go through the resident, as most users do. The others each load models of their own.
_CROWD = [*DOORS, "library", "resident", "resident", "resident"]
_UNFLUSHED_BYTES = 200_000  # More than Chroma's vector file holds before its first flush.


def wait_for(condition, what, pause=0.02):
    deadline = time.monotonic() + _HANG_SECONDS
    while not condition():
        assert time.monotonic() < deadline, f"Hung while waiting for {what}."
        time.sleep(pause)


def kill_resident(scratch):
    """One that was started with `scratch` as TMPDIR holds the lock on a file with its id."""
    for path in scratch.glob("uasek-vec-*/*.lock"):
        with path.open() as lock:
            try:
                fcntl.flock(lock, fcntl.LOCK_SH | fcntl.LOCK_NB)
            except BlockingIOError:
                with suppress(ValueError, ProcessLookupError):
                    os.kill(int(lock.read()), signal.SIGKILL)
                    return True
    return False


class Worker:
    def __init__(self, kind, root, seed, scratch):
        self.kind, self._output = kind, scratch / f"{seed}.jsonl"
        environment = {"UASEK_RESIDENT": str(int(kind == "resident")), "TMPDIR": str(scratch)}
        with self._output.open("w") as output:
            self._process = subprocess.Popen(
                [sys.executable, "-m", "tests.torture.worker", kind, root, seed],
                stdout=output,
                cwd=REPOSITORY,
                env={**os.environ, **environment},
                start_new_session=True,
            )

    def events(self):
        return [json.loads(line) for line in self._output.read_text().split("\n")[:-1]]

    def check_not_crashed(self):
        assert self._process.poll() in (None, 0, -signal.SIGKILL), f"A {self.kind} worker crashed."

    def has_reported(self, *events):
        self.check_not_crashed()
        return any(each["event"] in events for each in self.events())

    def kill(self):
        if self._process.poll() is None:
            os.killpg(self._process.pid, signal.SIGKILL)
        self._process.wait()


class Torture:
    def __init__(self, root, seed, scratch):
        self._root, self._seed, self._scratch = root, seed, scratch
        self._chance = random.Random(seed)
        self._workers = []
        self.tally = Counter()

    def run(self, processes, kills, say):
        running = [self._start(kind) for kind in islice(cycle(_CROWD), processes)]
        with MemoryStore(self._root / RESTORED) as store:
            store.save_many(notes(20)), store.care.backup()
        running.append(self._start("beside restores"))
        targets = [*range(len(running)), "resident process", *AIMED]
        while (landed := self.tally.total()) < kills:
            chosen = self._chance.sample(targets, len(targets))[: kills - landed]
            with ThreadPoolExecutor(len(AIMED)) as aiming:
                aimed = [
                    aiming.submit(self._kill_aimed, self._start(kind), self._chance.random())
                    for kind in chosen
                    if kind in AIMED
                ]
                for target in chosen:
                    if target == "resident process":
                        self.tally[target] += kill_resident(self._scratch)
                    elif target not in AIMED:
                        running[target] = self._kill_and_replace(running[target])
                for each in aimed:
                    each.result()
            say(f"{self.tally.total()} of {kills} kills")

    def stop(self):
        for worker in self._workers:
            worker.kill()
        wait_for(lambda: not kill_resident(self._scratch), "the resident to end")

    def verify(self):
        """Returns how many acknowledged writes there were."""
        allowed, imports, writes = defaultdict(list), [], 0
        for worker in self._workers:
            worker.check_not_crashed()
            for event in worker.events():
                if event["event"] == "done":
                    allowed[event["id"]], writes = [event["state"]], writes + 1
                elif event["event"] == "trying":
                    allowed[event["id"]].append(event["state"])
                elif event["event"] == "imported":
                    imports.append(event["source"])
        with MemoryStore(self._root) as store:
            stored = {memory.id: memory for memory in store.export()}
            for key, states in allowed.items():
                memory = stored.get(key)
                state = memory and [memory.content, "active" if memory.is_active else "archived"]
                assert state in states, f"{key} is {state}, not one of {states}."
                if memory:
                    hits = quick_search(store, memory.content).hits
                    assert (key in [hit.memory.id for hit in hits]) == memory.is_active, key
            sources = Counter(memory.source for memory in stored.values())
            imports += [source for source in sources if source.startswith("import-")]
            assert {sources[each] for each in imports} <= {IMPORTED}, "An import is half there."
            assert all(stored[each["id"]].content == each["content"] for each in notes(1_100))
            checkup = store.care.check()
            # A kill may cut a purge short or leave a draft, and the doctor says so.
            checkup = checkup if checkup.ok else store.care.repair()
            assert checkup.ok and "damaged database" not in str(checkup.repairs), checkup
        for backup in backups(database_of(self._root)):
            require_sound(shutil.copy(backup, self._scratch / database_of(self._root).name))
        return writes + self._verify_restores() + self._verify_jobs()

    def _reported(self, event):
        return [each for w in self._workers for each in w.events() if each["event"] == event]

    def _verify_restores(self):
        """Each save is in the store or in a backup; and not even a restore undoes a purge."""
        root, purged = self._root / RESTORED, self._reported("purged")
        saved, purging = ({each["id"] for each in self._reported(e)} for e in ("saved", "purging"))
        holders = defaultdict(list)
        for backup in backups(database_of(root)):
            with closing(Scratch(backup, copied=True)) as copy:
                examine(copy)
                for key in Tables(copy).memories.column("id"):
                    holders[key].append(backup)
        with MemoryStore(root) as store:
            assert not (lost := saved - purging - holders.keys() - everything(store).keys()), lost
            assert "damaged database" not in str(store.care.repair().repairs)
            for each in purged:
                assert each["id"] not in everything(store)
            for backup in {holders[each["id"]][-1] for each in purged[-5:] if holders[each["id"]]}:
                store.care.restore_backup(backup)
                assert everything(store).keys().isdisjoint(each["id"] for each in purged)
        holding = files_holding(database_of(root).parent, *(each["text"] for each in purged))
        assert [file for file in holding if "backups" not in file] == []
        return len(saved) + len(purged)

    def _verify_jobs(self):
        """What the killed workers left undone is still waiting, so no memory goes unjudged."""
        texts = {text for each in self._reported("to judge") for text in each["texts"]}
        with MemoryStore(self._root / JUDGED) as store, inside(store) as call:
            while backlog.take_step(call):
                pass
            assert texts <= set(everything(store).values())
            for digest in map(content_hash, everything(store).values()):
                assert digest in call.verdicts.about([digest]).surveyed
            assert not texts or store.conflicts.list().conflicts
        return len(texts) // 2

    def _start(self, kind):
        seed = f"{self._seed}-{len(self._workers)}"
        self._workers.append(Worker(kind, self._root, seed, self._scratch))
        return self._workers[-1]

    def _kill_and_replace(self, worker):
        wait_for(
            lambda: worker.has_reported("done", "saved"), f"a {worker.kind} worker's first write"
        )
        time.sleep(self._chance.uniform(0, 0.5))
        worker.kill()
        self.tally[worker.kind] += 1
        return self._start(worker.kind)

    def _kill_aimed(self, worker, lateness):
        """One that comes too late is not counted."""
        kind = worker.kind

        def is_time():
            in_place = worker.has_reported("aim") and (kind != "flush" or self._is_flushing())
            return in_place or worker.has_reported("finished")

        wait_for(is_time, f"the moment of a {kind}", pause=0.002 if kind == "flush" else 0.01)
        time.sleep(lateness * AIMED[kind][1])
        worker.kill()
        self.tally[kind] += not worker.has_reported("finished")

    def _is_flushing(self):
        with suppress(FileNotFoundError):
            files = database_of(self._root).parent.glob("chroma/*/data_level0.bin")
            return any(file.stat().st_size > _UNFLUSHED_BYTES for file in files)
        return False


def torture(root, *, processes, kills, seed, say=print):
    """On a store that holds `notes(1_100)`. The seed fixes the plan, but not the timing."""
    with tempfile.TemporaryDirectory() as scratch:
        run = Torture(root, seed, Path(scratch))
        try:
            run.run(processes, kills, say)
        finally:
            run.stop()
        return run.tally, run.verify()
