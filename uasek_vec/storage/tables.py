"""Every table, on one connection."""

from uasek_vec.storage.candidates import CandidateTable
from uasek_vec.storage.database import Database
from uasek_vec.storage.decisions import DecisionTable
from uasek_vec.storage.jobs import JobTable
from uasek_vec.storage.memories import MemoryTable
from uasek_vec.storage.meta import MetaTable
from uasek_vec.storage.origins import OriginTable
from uasek_vec.storage.passages import PassageTable
from uasek_vec.storage.receipts import ReceiptTable
from uasek_vec.storage.verdicts import VerdictTable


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
