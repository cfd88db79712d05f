"""Apache Avro's library reads what weir writes, as a read-committed Java consumer gets it."""

import json
from datetime import date, datetime, time, timezone
from decimal import Decimal
from typing import Any

import apache_avro
from avro_jobs import AvroCase, logical, main, record

NOON = datetime(2024, 3, 1, 12, 0, 0, 250000, timezone.utc)


class Sinks(AvroCase):
    def given(self, *rows: object) -> None:
        (self.folder / "in.jsonl").write_text("".join(json.dumps(each) + "\n" for each in rows))

    def job(self, columns: str, more: str = "", query: str = "SELECT * FROM given") -> str:
        return f"""CREATE TABLE given ({columns}) WITH (path = 'in.jsonl');
            CREATE MATERIALIZED VIEW copy WITH ({self.options()}{more}) AS {query};"""

    def written(self) -> list[Any]:
        """Each value must also be the very bytes that Apache's library makes of it."""
        values = [each.value for each in self.broker.read(self.topic) if each.value is not None]
        for each in values:
            self.assertEqual([each[5:]], apache_avro.encode(self.registry.schema_of(each), self.registry.read(each)))
        return [self.registry.read(each) for each in values]

    def test_the_schema_of_every_type_is_registered(self) -> None:
        uuid = "0e3c1a52-7b1f-4c58-9d0a-3f6b2c9e8d71"
        cases: dict[str, tuple[str, Any, Any]] = {
            "yes": ("boolean", True, True),
            "small": ("smallint", -3, -3),
            "large": ("bigint", -(2**63), -(2**63)),
            "narrow": ("real", 0.5, 0.5),
            "wide": ("double precision", 1e300, 1e300),
            "a b": ("text", "ü\n", "ü\n"),
            "raw": ("bytea", "\\x00ff", b"\0\xff"),
            "price": ("numeric(10,2)", "-1.29", Decimal("-1.29")),
            "huge": ("numeric(60,1)", f"-{'9' * 59}.5", Decimal(f"-{'9' * 59}.5")),
            "free": ("numeric", "1.500", "1.500"),
            "day": ("date", "1969-12-31", date(1969, 12, 31)),
            "at": ("timestamptz", NOON.isoformat(), NOON),
            "coarse": ("timestamptz(3)", NOON.isoformat(), NOON),
            "local": ("timestamp", "1970-01-01 00:00:01", 10**6),
            "span": ("interval", "-1 day", "-1 days"),
            "uuid": ("uuid", uuid, uuid),
            "document": ("jsonb", {"a": [1]}, '{"a": [1]}'),
            "list": ("integer[]", [1, None], [1, None]),
        }
        self.given({name: case[1] for name, case in cases.items()}, {})
        job = self.job(", ".join(f'"{name}" {case[0]}' for name, case in cases.items()))
        self.weir(job, "check")
        self.assertEqual(self.registry.subjects, {})
        self.weir(job)
        full = {name.replace(" ", "_"): case[2] for name, case in cases.items()}
        self.assertCountEqual(self.written(), [full, dict.fromkeys(full)])

    def test_a_view_is_upserts_and_tombstones_that_weir_reads_back(self) -> None:
        self.given({"shop": "a", "n": 1}, {"shop": "b", "n": 2}, {"shop": None, "n": 3})
        query = "SELECT shop, max(n) AS most FROM given GROUP BY shop HAVING count(*) < 2"
        job = self.job("shop text, n integer", query=query).replace("'in.jsonl'", "'in.jsonl', follow = true")
        self.weir(job, "run", "--once")
        with (self.folder / "in.jsonl").open("a") as more:
            more.write('{"shop": "a", "n": 9}\n')
        self.weir(job, "run", "--once")
        records = self.broker.read(self.topic)
        newest = {each.key: self.registry.read(each.value) for each in records}
        self.assertEqual(len(records), 4)
        self.assertEqual(
            {self.registry.read(key)["shop"]: value and value["most"] for key, value in newest.items()},
            {"a": None, "b": 2, None: 3},
        )
        self.weir(self.copy_job("key = 'shop'\non_error = 'skip'") + "[checkpoint]\ndir = 'second'\n")
        changes = [(each["shop"], each["most"], each["__deleted"] is True) for each in self.rows()]
        self.assertCountEqual(changes, [("a", 1, False), ("b", 2, False), ("a", None, True)])

    def test_a_given_schema_is_followed_and_rows_that_do_not_fit_are_rejected(self) -> None:
        place = record("Place", city="string", zip=("int", {"default": 7}), marks={"type": "map", "values": "bytes"})
        schema = record(
            "Order",
            note=("string", {"default": "none"}),
            orderId="int",
            state={"type": "enum", "name": "State", "symbols": ["NEW", "PAID"]},
            price=logical("fixed", "decimal", name="Price", size=5, precision=6, scale=2),
            clock=logical("int", "time-millis"),
            place=["null", place],
        )
        self.registry.add(self.values, schema)
        good = {"orderid": 1, "state": "PAID", "price": -2.5, "clock": "01:00:00.5"}
        good["place"] = {"city": "Oslo", "marks": {"k": "\\x01"}}
        bad: list[tuple[dict[str, object], str]] = [
            ({"orderid": 2**31}, "outside the range of an int"),
            ({"state": None}, "allows no null"),
            ({"state": "LOST"}, "no symbol of the enum"),
            ({"price": 0.125}, "no decimal(6,2)"),
            ({"place": {"city": "Lima", "marks": {}, "moon": 1}}, "'moon' is no field"),
        ]
        self.given(good, *({**good, **change} for change, _ in bad))
        columns = "orderid bigint, state text, price numeric, clock interval, place jsonb"
        more = ", registry.register = false"
        wider = self.job(columns, more, "SELECT *, 1 AS x FROM given")
        self.assertIn("no field for the column 'x'", self.refusal(wider, "check"))
        self.assertIn("'orderId' has neither", self.refusal(self.job("state text", more), "check"))
        self.assertIn("outside the range of an int", self.refusal(self.job(columns, more)))
        self.weir(
            self.job(columns, more + ", on_error = 'skip', kafka.key = 'orderid', registry.key_format = 'text'")
            + """CREATE MATERIALIZED VIEW rejects WITH (path = 'bad', format = 'jsonl') AS SELECT * FROM copy.bad;""",
            "run",
            "--fresh",
        )
        expected = {"note": "none", "orderId": 1, "state": "PAID", "price": Decimal("-2.50")}
        expected |= {"clock": time(1, 0, 0, 500000), "place": {"city": "Oslo", "zip": 7, "marks": {"k": b"\1"}}}
        self.assertEqual(self.written(), [expected])
        self.assertEqual([each.key for each in self.broker.read(self.topic)], [b"1"])
        self.assertEqual(len(self.rows("bad")), len(bad))
        for _, words in bad:
            self.assertTrue(any(words in each["reason"] for each in self.rows("bad")), words)

    def test_columns_may_come_and_go_but_not_change_their_type(self) -> None:
        self.given({"id": 1, "old": "a", "new": "b"})
        self.weir(self.job("id integer, old text"))
        self.weir(self.job("id bigint, new text"), "run", "--fresh")
        for words in ["check"], ["run", "--fresh"]:
            said = self.refusal(self.job("id text, new text").replace("VIEW copy", "VIEW other"), *words)
            self.assertIn(f"incompatible with the subject '{self.values}'", said)
        self.assertEqual(self.written(), [{"id": 1, "old": "a"}, {"id": 1, "new": "b"}])

    def test_rows_wait_for_the_registry_and_arrive_once_through_a_kill(self) -> None:
        self.given(*({"id": each} for each in range(100)))
        job = self.job("id integer", ", kafka.key = 'id'")
        self.registry.outage = 503
        killed = self.start(job)
        self.wait_until_turned_away(killed)
        killed.kill()
        killed.wait()
        running = self.start(job)
        self.wait_until_turned_away(running)
        self.registry.outage = None
        self.finish(running)
        self.assertCountEqual(self.written(), [{"id": each} for each in range(100)])


if __name__ == "__main__":
    main()
