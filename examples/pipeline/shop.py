"""Makes up a shop's traffic, and works out the slow way what the job must make of it."""

import random
from collections import defaultdict

START_MS = 1_714_521_600_000
ORDERS = 12_000
CUSTOMERS = 300
PLANS = ("free", "plus", "pro")


class Shop:
    def __init__(self, seed: int) -> None:
        self._random = random.Random(seed)
        # By topic: the time of sending, the key, and the value or None for a tombstone.
        self._sent: dict[str, list[tuple[int, int, object]]] = defaultdict(list)
        # By customer: the time of each change, and the plan or None after a deletion.
        self._history: dict[int, list[tuple[int, str | None]]] = defaultdict(list)
        self.billed: list[str] = []
        self._make_customers()
        for order_id in range(ORDERS):
            self._make_order(order_id)

    def records(self, topic: str) -> list[tuple[int, object]]:
        """Keys and values, in the order of sending."""
        return [(key, value) for _, key, value in sorted(self._sent[topic], key=lambda record: record[0])]

    def customers(self) -> list[str]:
        return [f"{who},{past[-1][1]}" for who, past in self._history.items() if past[-1][1]]

    def _make_customers(self) -> None:
        for who in range(CUSTOMERS):
            self._change("r", who, 0, self._random.choice(PLANS))
        for at in range(START_MS, START_MS + ORDERS * 100, 400):
            who = self._random.randrange(CUSTOMERS)
            if self._history[who][-1][1] is None:
                self._change("c", who, at, self._random.choice(PLANS))
            elif self._random.random() < 0.1:
                self._change("d", who, at, None)
            else:
                self._change("u", who, at, self._random.choice(PLANS))

    def _change(self, op: str, who: int, at: int, plan: str | None) -> None:
        self._history[who].append((at, plan))
        image = {"after": {"customer": who, "plan": plan}} if plan else {"before": {"customer": who}}
        self._sent["customers"].append((at, who, {"op": op, "source": {"ts_ms": at}, **image}))
        if plan is None:
            self._sent["customers"].append((at, who, None))

    def _make_order(self, order_id: int) -> None:
        at = START_MS + order_id * 100
        who = self._random.randrange(CUSTOMERS)
        order = {"order_id": order_id, "customer": who, "ordered_at": at}
        for _ in range(self._random.choice((1, 1, 1, 2))):
            self._sent["orders"].append((at + self._random.randrange(4000), order_id, order))
        if self._random.random() < 0.2:
            return
        paid_at = at + self._random.randrange(35_000)
        cents = self._random.randrange(100, 20_000)
        payment = {"order_id": order_id, "cents": cents, "paid_at": paid_at}
        self._sent["payments"].append((paid_at + self._random.randrange(4000), order_id, payment))
        if paid_at - at <= 30_000:
            plan = [plan for since, plan in self._history[who] if since <= paid_at][-1]
            self.billed.append(f"{order_id},{who},{plan or ''},{cents}")
