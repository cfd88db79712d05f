"""Prints what sessions.sql must write."""

import re
from collections import defaultdict
from datetime import datetime, timedelta

LINE = re.compile(r'(\S+) \S+ \S+ \[(\S+) \S+ "(\S+) ([^ ?]+)[^"]*" (\d+) \S+ "[^"]*" "([^"]*)"')

pages: dict[tuple[str, str], list[tuple[datetime, str]]] = defaultdict(list)
with open("access.log") as file:
    for address, at, method, page, status, agent in LINE.findall(file.read()):
        is_page = method == "GET" and status == "200" and not page.endswith((".css", ".js", ".png"))
        if is_page and "bot" not in agent.lower():
            pages[address, agent].append((datetime.strptime(at, "%d/%b/%Y:%H:%M:%S"), page))

print("address,began,seconds,pages,route,bought")
for (address, _), seen in pages.items():
    visits: list[list[tuple[datetime, str]]] = []
    for each in sorted(seen):
        if not visits or each[0] - visits[-1][-1][0] > timedelta(minutes=30):
            visits.append([])
        visits[-1].append(each)
    for visit in visits:
        began, route = visit[0][0], [page for _, page in visit]
        seconds = (visit[-1][0] - began).seconds
        bought = str("/checkout" in route).lower()
        print(address, f"{began.isoformat()}Z", seconds, len(route), " ".join(route), bought, sep=",")
