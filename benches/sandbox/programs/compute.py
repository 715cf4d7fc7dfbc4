"""Calls, loops, arithmetic, containers, text, regular expressions and JSON, with no I/O."""

import json
import re
from collections import Counter


def fibonacci(n: int) -> int:
    return n if n < 2 else fibonacci(n - 1) + fibonacci(n - 2)


def count_primes(limit: int) -> int:
    is_prime = [True] * limit
    for n in range(2, limit):
        for multiple in range(n * n, limit, n):
            is_prime[multiple] = False
    return sum(is_prime[2:])


def integrate(steps: int) -> float:
    return sum(4 / (1 + (step / steps) ** 2) for step in range(steps)) / steps


def tabulate(count: int) -> int:
    rows = [{"name": f"item {n * 7919 % 1000}", "note": f"{n:x} of {count}"} for n in range(count)]
    rows = sorted(json.loads(json.dumps(rows)), key=lambda row: row["name"])
    return len(Counter(word for row in rows for word in re.findall(r"\w+", row["note"].upper())))


for _ in range(4):
    print(fibonacci(24), count_primes(100_000), integrate(100_000), tabulate(5_000))
