"""Prints what delays.sql must write."""

import csv
from bisect import bisect_right
from collections import defaultdict
from datetime import datetime, timedelta
from decimal import ROUND_HALF_UP, Decimal

weather: dict[str, list[tuple[str, bool]]] = defaultdict(list)
with open("data/weather.csv") as file:
    for row in csv.DictReader(file):
        weather[row["origin"]].append((row["observed"], float(row["visibility_mi"]) < 3))

groups: dict[tuple[str, str, bool], list[str]] = defaultdict(list)
newest = datetime.fromisoformat("1970-01-01T00:00:00Z")
with open("data/departures.csv") as file:
    for flight in csv.DictReader(file):
        scheduled = datetime.fromisoformat(flight["scheduled"])
        newest = max(newest, scheduled)
        seen = weather[flight["origin"]]
        earlier = bisect_right(seen, (flight["scheduled"], True))
        if earlier and scheduled >= newest - timedelta(hours=3):
            key = flight["scheduled"][:10], flight["origin"], seen[earlier - 1][1]
            groups[key].append(flight["delay_min"])

print("day,origin,foggy,flights,cancelled,mean_delay")
for (day, origin, foggy), delays in groups.items():
    known = [Decimal(delay) for delay in delays if delay not in ("", "NA")]
    mean = ""
    if known:
        exact = sum(known, Decimal()) / len(known)
        mean = str(exact.quantize(Decimal("0.1"), ROUND_HALF_UP) + 0)
    counts = len(delays), len(delays) - len(known)
    print(f"{day}T00:00:00Z", origin, str(foggy).lower(), *counts, mean, sep=",")
