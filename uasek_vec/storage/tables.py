"""Every table, on one connection."""

from uasek_vec.storage.candidates import CandidateTable
from uasek_vec.storage.database import Database, Table
from uasek_vec.storage.decisions import DecisionTable
from uasek_vec.storage.jobs import JobTable
from uasek_vec.storage.memories import MemoryTable
from uasek_vec.storage.meta import MetaTable
from uasek_vec.storage.origins import OriginTable
from uasek_vec.storage.passages import PassageTable
from uasek_vec.storage.verdicts import VerdictTable

_RECEIPTS_KEPT = 100


class ReceiptTable(Table):
    """The replies to the latest requests that wrote, so that none is applied twice."""

    def get(self, request: str) -> str | None:
        found: str | None = self._db.value(
            "SELECT reply FROM receipts WHERE request = ?", [request]
        )
        return found

    def add(self, request: str, reply: str) -> None:
        row = self._db.execute("INSERT INTO receipts VALUES (?, ?)", [request, reply]).lastrowid
        self._db.execute("DELETE FROM receipts WHERE rowid <= ? - ?", [row, _RECEIPTS_KEPT])


class Tables:
    def __init__(self, database: Database) -> None:
        self.db = database
        self.meta = MetaTable(database)
        self.memories = MemoryTable(database)
        self.passages = PassageTable(database)
        self.candidates = CandidateTable(database)
        self.verdicts = VerdictTable(database)
        self.decisions = DecisionTable(database)
        self.origins = OriginTable(database)
        self.jobs = JobTable(database)
        self.receipts = ReceiptTable(database)
