"""Runs at least `transaction_count` transactions on `app.db`, and prints how many it committed.

Every transaction checks the invariants. If `role` is `write`, each also makes a transfer.
"""

import random
import sqlite3
import sys
from contextlib import closing

transaction_count, transfer_sql, check_sql, role = sys.argv[1:]
committed_count = 0
while committed_count < int(transaction_count):
    with closing(sqlite3.connect("app.db", timeout=200, autocommit=True)) as database:
        database.executescript("pragma synchronous = off; pragma cache_size = 5")
        for _ in range(random.randint(1, 20)):
            database.execute("begin immediate" if role == "write" else "begin")
            assert database.execute(check_sql).fetchall() == [(1,)]
            if role == "write":
                database.executescript(f"savepoint a; {transfer_sql}; rollback to a")
                database.executescript(transfer_sql)
            database.execute("commit")
            committed_count += 1
        assert database.execute("pragma integrity_check").fetchall() == [("ok",)]
        if role == "write" and database.execute("pragma journal_mode").fetchall() == [("wal",)]:
            mode = random.choice(["passive", "passive", "restart", "truncate"])
            database.execute("pragma busy_timeout = 20")
            database.execute(f"pragma wal_checkpoint({mode})").fetchall()
print(committed_count)
