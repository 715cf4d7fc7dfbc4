"""Reads an expense ledger. As a program, it prints the claims as JSON."""

import csv
import json
import sys
from dataclasses import asdict, dataclass
from decimal import Decimal, InvalidOperation

# US dollars for one unit. These are round figures for the example, not market rates.
RATES = {"USD": Decimal(1), "EUR": Decimal("1.10"), "GBP": Decimal("1.25"), "CNY": Decimal("0.14")}


@dataclass
class Claim:
    line: int
    date: str
    employee: str
    vendor: str
    category: str
    card: str
    cents: int


def read(path: str, rates: dict[str, Decimal]) -> list[Claim]:
    claims = []
    with open(path, newline="", encoding="utf-8-sig") as file:
        rows = csv.reader(file)
        header = [name.strip().lower() for name in next(rows, [])]
        for values in filter(any, rows):
            row = dict(zip(header, map(str.strip, values), strict=False))
            try:
                cents = round(Decimal(row["amount"]) * rates[row["currency"].upper()] * 100)
                texts = [row[key] for key in ("date", "employee", "vendor", "category", "card")]
            except KeyError as error:
                sys.exit(f"{path}:{rows.line_num}: there is no column or exchange rate for {error}")
            except InvalidOperation:
                sys.exit(f"{path}:{rows.line_num}: write {row['amount']!r} as in 1234.50")
            date, employee, vendor, category, card = texts
            claims.append(Claim(rows.line_num, date, employee, vendor, category, card, cents))
    return claims


if __name__ == "__main__":
    json.dump([asdict(claim) for claim in read(sys.argv[1], RATES)], sys.stdout)
