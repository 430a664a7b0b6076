"""The replies to recent requests that wrote, so that none is applied twice."""

from time import time
from typing import NamedTuple

from uasek_vec.storage.database import Table


class Receipt(NamedTuple):
    reply: str
    asked: str
    """A digest of the request, where its id is the client's own choice."""


class ReceiptTable(Table):
    def get(self, request: str) -> Receipt | None:
        sql = "SELECT reply, asked FROM receipts WHERE request = ?"
        return next(map(Receipt._make, self._db.execute(sql, [request]).fetchall()), None)

    def add(self, request: str, receipt: Receipt, seconds: int) -> None:
        now = int(time())
        self._db.execute("DELETE FROM receipts WHERE expires_at < ?", [now])
        sql = "INSERT INTO receipts VALUES (?, ?, ?, ?)"
        self._db.execute(sql, [request, *receipt, now + seconds])
