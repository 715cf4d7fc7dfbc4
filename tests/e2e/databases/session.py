"""Evaluates each line of standard input, and prints its value or its SQLite error."""

import sqlite3
import sys
from functools import cache


@cache
def connect(name="first", query=""):
    """Returns the connection called `name`, which never waits for a lock."""
    return sqlite3.connect(f"file:app.db?{query}", uri=True, timeout=0, autocommit=True)


for line in sys.stdin:
    try:
        print(eval(line), flush=True)
    except sqlite3.Error as error:
        print(error.sqlite_errorname, flush=True)
