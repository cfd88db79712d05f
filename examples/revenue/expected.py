"""Prints the rows that the changelog of revenue.sql must leave."""

import csv
from collections import defaultdict
from decimal import ROUND_HALF_UP, Decimal


def changes(name: str) -> list[dict[str, str]]:
    with open(name) as file:
        return sorted(csv.DictReader(file), key=lambda row: row["changed"])


categories = {row["id"]: row["category"] for row in changes("products.csv")}
rates = changes("rates.csv")
amounts: dict[str, list[Decimal]] = defaultdict(list)
for order in {row["id"]: row for row in changes("orders.csv")}.values():
    if order["cancelled"] == "true":
        continue
    known = [r for r in rates if r["currency"] == order["currency"] and r["changed"] <= order["placed"]]
    euros = Decimal(order["amount"]) * Decimal(known[-1]["euros"])
    amounts[categories.get(order["product"], "unknown")].append(euros)

print("category,orders,euros")
for category, each in amounts.items():
    total = sum(each, Decimal()).quantize(Decimal("0.01"), ROUND_HALF_UP)
    print(category, len(each), total, sep=",")
