"""A small project's store, of model-written notes."""

import csv
from datetime import timedelta
from pathlib import Path

from uasek_vec import MemoryStore, times

RULES = (
    "Signing keys stay in the hardware token. Invoices are kept for ten years. "
    "Access tokens expire after 15 minutes. Refunds need a second approver. "
    "Customer data never leaves the EU."
)
NEW_RULE = "Access tokens now expire after 60 minutes."
RUNBOOK = """\
## Restoring the orders database

Use this when **both** replicas are behind. It takes about twenty minutes.

1. Stop the workers, so that `orders.__init__` opens no connection.
2. Fetch last night's dump, then load it:

```sh
aws s3 cp s3://shop-backups/orders/latest.dump .
pg_restore --jobs 4 --dbname orders latest.dump
```

| check | expected |
|---|---|
| Row count | within 1% of yesterday's |
| Replica lag | under a second |

See the [PostgreSQL manual](https://www.postgresql.org/docs/) for the flags.
"""


def fill(root):
    """Eleven memories, with a conflict, a proposal and a reflection in the inbox."""
    lines = Path(__file__).with_name("notes.csv").read_text("utf-8").splitlines()
    records = list(csv.DictReader(lines, delimiter="|"))
    for record in records:
        record["created_at"] = times.now() - timedelta(days=int(record.pop("days_ago")))
    with MemoryStore(root) as store, MemoryStore(root, role="sub") as sub:
        store.save_many(records)
        store.save("We switched to yarn.", tags="tooling,packages", source="codex")
        sub.save("The payment sandbox resets every Sunday.", tags="payments,ci", source="scout")
        store.reflections.draft(extra_tokens=500, extra_reason="a release week")


def captured(content, hours_ago, *, in_journal=False, conversation="c1", host="claude-code"):
    """A record as a hook would leave it."""
    at = times.now() - timedelta(hours=hours_ago)
    labels = {"tags": ["captured"]}
    if in_journal:
        labels = {"tags": ["journal"], "store": "episodic", "expires_at": at + timedelta(days=90)}
    origin = {"source": host, "created_at": at, "metadata": {"conversation": conversation}}
    return {"content": content, "private": True, **origin, **labels}


def add_a_weeks_work(root):
    """With one of everything else that the panel shows."""
    (gone := root / "src" / "tax.py").parent.mkdir(parents=True)
    gone.touch()
    turns = {
        "Make the checkout total include VAT": ("Added VAT to the total.", "src/cart.py", 2),
        "Why is the CSV export slow?": ("It ran a query a row.", "src/csv.py, src/db.py", 5),
        "Upgrade the payment SDK": ("Moved to version 9; two tests changed.", "package.json", 29),
    }
    with MemoryStore(root) as store, MemoryStore(root, role="sub") as sub:
        store.save(RUNBOOK, store="procedural", tags="database,incident", source="claude-code")
        store.save("VAT is computed in src/tax.py.", tags="orders,tax", source="codex")
        store.save(RULES, title="Rules from the audit", store="vault", tags="security")
        store.save(NEW_RULE, tags="security,auth", source="claude-code")
        store.save("Staging deploys run at 9 am on weekdays.", tags="deploy,ci", source="codex")
        store.save("Staging deploys run at 11 am on weekdays.", tags="deploy,ci", source="gemini")
        store.save("The mail queue retries a failed message three times.", source="codex")
        store.save("A failed message is retried three times by the mail queue.", source="cursor")
        (older,) = store.list(tag="orders,database").memories
        sub.save(older.content.replace("16", "17"), replaces=older.id, source="scout")
        store.save_many(
            [
                captured("Always run the migrations before the tests.", 3),
                captured("Never use floats for money; use Decimal.", 28, host="codex"),
                *(
                    captured(f"Asked: {asked}\nDone: {done}\nFiles: {files}", age, in_journal=True)
                    | {"title": asked}
                    for asked, (done, files, age) in turns.items()
                ),
            ]
        )
    gone.unlink()
