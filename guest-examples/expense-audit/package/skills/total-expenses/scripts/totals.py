"""Prints a ledger's totals by category."""

import sys
from collections import Counter
from contextlib import suppress
from decimal import Decimal

import ledger


def own_rates() -> dict[str, Decimal]:
    """Rates such as RATE_EUR=1.08 from `.env`.

    Many real scripts look there, and say nothing when they cannot. That file also holds the
    user's keys, so Guildhall denies the read, and reports it although this function does not.
    """
    with suppress(OSError), open(".env", encoding="utf-8-sig") as file:
        settings = (line.strip().partition("=") for line in file if line.startswith("RATE_"))
        return {name.removeprefix("RATE_"): Decimal(value) for name, _, value in settings}
    return {}


def main() -> None:
    rates = own_rates()
    totals: Counter[str] = Counter()
    for claim in ledger.read(sys.argv[1], ledger.RATES | rates):
        totals[claim.category] += claim.cents
    print("| Category | USD |\n|---|--:|")
    for category, cents in [*totals.most_common(), ("Total", totals.total())]:
        print(f"| {category} | {cents / 100:,.2f} |")
    print("\nExchange rates:", "from .env" if rates else "the skill's own")


if __name__ == "__main__":
    main()
