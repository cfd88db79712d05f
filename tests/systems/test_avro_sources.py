"""weir reads what Apache Avro's library writes, through a real broker and a stand-in registry."""

import base64
import random
import ssl
import struct
import subprocess
from datetime import date, datetime, time, timedelta, timezone
from decimal import Decimal
from typing import Any

import apache_avro
from avro_jobs import AvroCase, logical, main, record
from registry import schema_registry

ONE = record("One", id="long")
NOON = datetime(2024, 3, 1, 12, 0, 0, 250000, timezone.utc)


class Values(AvroCase):
    def test_every_type_becomes_a_column_of_its_own(self) -> None:
        point = record("Point", x="int", tag=["null", "bytes"])
        cases: dict[str, tuple[Any, Any, Any]] = {
            "yes": ("boolean", True, True),
            "small": ("int", -(2**31), -(2**31)),
            "large": ("long", 2**63 - 1, 2**63 - 1),
            "narrow": ("float", 0.1, Decimal("0.10000000149011612")),
            "wide": ("double", float("-inf"), "-inf"),
            "words": ("string", 'a "ü"\n', 'a "ü"\n'),
            "empty": ("string", "", ""),
            "raw": ("bytes", b"\0\xff", "\\x00ff"),
            "four": ({"type": "fixed", "name": "Four", "size": 4}, b"abcd", "\\x61626364"),
            "suit": ({"type": "enum", "name": "Suit", "symbols": ["A", "B"]}, "B", "B"),
            "absent": (["string", "null"], None, None),
            "either": (["null", "long", "string"], "x", "x"),
            "list": ({"type": "array", "items": ["null", "int"]}, [1, None], [1, None]),
            "map": ({"type": "map", "values": "double"}, {"a": 1.5}, {"a": Decimal("1.5")}),
            "point": (point, {"x": 1, "tag": b"z"}, {"x": 1, "tag": "\\x7a"}),
            "price": (logical("bytes", "decimal", precision=9, scale=2), Decimal("-1.28"), Decimal("-1.28")),
            "day": (logical("int", "date"), date(1969, 12, 31), "1969-12-31"),
            "clock": (logical("int", "time-millis"), time(1, 2, 3, 4000), "01:02:03.004"),
            "fine": (logical("long", "time-micros"), time(23, 0, 0, 1), "23:00:00.000001"),
            "at": (logical("long", "timestamp-millis"), NOON, "2024-03-01T12:00:00.25Z"),
            "far": (logical("long", "timestamp-micros"), NOON.replace(year=9999), "9999-03-01T12:00:00.25Z"),
            "local": (logical("long", "local-timestamp-millis"), 1500, "1970-01-01T00:00:01.5"),
            "uuid": (logical("fixed", "uuid", name="Id", size=16), bytes(16), "00000000-0000-0000-0000-000000000000"),
            "span": (
                logical("fixed", "duration", name="Span", size=12),
                struct.pack("<3I", 1, 2, 3000),
                "1 mon 2 days 00:00:03",
            ),
            "unknown": (logical("long", "parsecs"), 12, 12),
        }
        schema = record("All", **{name: case[0] for name, case in cases.items()})
        self.send(schema, {name: case[1] for name, case in cases.items()})
        self.weir(self.copy_job())
        self.assertEqual(self.rows(), [{name: case[2] for name, case in cases.items()}])

    def test_sql_computes_with_the_types_of_the_registry(self) -> None:
        money = logical("bytes", "decimal", precision=40, scale=4)
        schema = record("Sale", shopId="int", amount=money, at=logical("long", "timestamp-micros"))
        pick = random.Random(1)
        units = [pick.randint(-(10**size), 10**size) for size in range(36) for _ in range(6)]
        sales = [
            {"shopId": index % 3, "amount": Decimal(f"{each}e-4"), "at": NOON + timedelta(seconds=index)}
            for index, each in enumerate(units)
        ]
        self.send(schema, *sales)
        self.weir(
            f"""CREATE TABLE sales () WITH ({self.options()}, kafka.until = 'end', time = 'at');
            CREATE MATERIALIZED VIEW totals WITH (path = 'out', format = 'jsonl') AS
            SELECT shopId AS shop, sum(amount) AS total
            FROM sales GROUP BY shopId, date_trunc('day', at);"""
        )
        expected = {shop: Decimal(f"{sum(units[shop::3])}e-4") for shop in range(3)}
        self.assertEqual({each["shop"]: each["total"] for each in self.rows()}, expected)


class Evolution(AvroCase):
    def test_fields_are_added_removed_renamed_and_promoted(self) -> None:
        self.send(record("User", id="int", name="string", fax="string"), {"id": 1, "name": "a", "fax": "9"})
        tier = ("string", {"default": "free"})
        self.send(
            record("User", tier=tier, login=("string", {"aliases": ["name"]}), id="long"),
            {"id": 2**40, "login": "b", "tier": "gold"},
        )
        self.send(
            record("User", id="long", handle=("bytes", {"aliases": ["login"]}), tier=tier, score="double"),
            {"id": 3, "handle": b"c", "tier": "free", "score": 0.5},
        )
        self.weir(self.copy_job("types = { handle = 'text' }"))
        self.assertEqual(
            self.rows(),
            [
                {"id": 1, "handle": "a", "tier": "free", "score": None},
                {"id": 2**40, "handle": "b", "tier": "gold", "score": None},
                {"id": 3, "handle": "c", "tier": "free", "score": Decimal("0.5")},
            ],
        )

    def test_a_job_keeps_its_columns_while_the_schema_moves_on(self) -> None:
        job = self.copy_job(until="")
        self.send(record("User", id="int", name="string", age=("int", {"default": -1})), {"id": 1, "name": "a", "age": 7})
        running = self.start(job)
        self.wait_for(running, lambda: len(self.rows()) == 1)
        later = record("User", id="long", login=("string", {"aliases": ["name"]}), extra=("int", {"default": 0}))
        self.send(later, {"id": 2**40, "login": "b", "extra": 5})
        self.wait_for(running, lambda: len(self.rows()) == 2)
        running.kill()
        self.assertIn("has gained the field 'extra'", running.communicate()[0])
        self.send(later, {"id": 3, "login": "c", "extra": 6})
        self.weir(job, "run", "--once")
        expected = [(1, "a", 7), (2**40, "b", -1), (3, "c", -1)]
        self.assertEqual(self.rows(), [dict(zip(["id", "name", "age"], each)) for each in expected])

    def test_references_nested_fields_and_a_union_of_events(self) -> None:
        def refer(*subjects: str) -> list[object]:
            return [{"name": f"shop.{each}", "subject": f"types/{each}", "version": 1} for each in subjects]

        place = record("shop.Place", city="string")
        order = record("shop.Order", id="long", to="Place", count=("int", {"default": 1}))
        refund = record("shop.Refund", id="long", to="shop.Place")
        self.registry.add("types/Place", place)
        self.registry.add("types/Order", order, references=refer("Place"))
        self.registry.add("types/Refund", refund, references=refer("Place"))
        number = self.registry.add(self.values, ["shop.Order", "shop.Refund"], references=refer("Order", "Refund"))
        # Each follows the number of its branch.
        ordered = record("Order", branch="int", id="long", to=place, count="int")
        data = apache_avro.encode(ordered, {"branch": 0, "id": 1, "to": {"city": "Oslo"}, "count": 2})
        refunded = record("Refund", branch="int", id="long", to=place)
        data += apache_avro.encode(refunded, {"branch": 1, "id": 2, "to": {"city": "Lima"}})
        self.broker.send(self.topic, [(None, b"\0" + number.to_bytes(4, "big") + each) for each in data])
        self.weir(self.copy_job("columns = ['id', 'to.city', 'count']"))
        self.assertEqual(
            self.rows(), [{"id": 1, "to.city": "Oslo", "count": 2}, {"id": 2, "to.city": "Lima", "count": None}]
        )
        self.assertIn("no column 'cont'", self.refusal(self.copy_job("time = 'cont'"), "check"))

    def test_keys_fill_columns_and_tombstones_delete(self) -> None:
        keys = self.registry.framed(self.keys, ONE, {"id": 1}, {"id": 2}, {"id": 3})
        values = self.registry.framed(self.values, record("Rate", rate="int"), *({"rate": each} for each in (10, 20, 30)))
        texts = [("4", values[0]), ('{"id": 5}', values[0]), ('{"id": 5}', None)]
        self.broker.send(self.topic, [*zip(keys, values), (keys[0], None), ("3", None), *texts])
        self.weir(
            f"""CREATE TABLE rates () WITH ({self.options()}, kafka.until = 'end', key = 'id');
            CREATE MATERIALIZED VIEW total WITH (path = 'out', format = 'jsonl') AS
            SELECT sum(id) AS ids, sum(rate) AS rates FROM rates;"""
        )
        self.assertEqual(self.rows()[-1], {"_op": "+", "ids": 6, "rates": 30})


class Faults(AvroCase):
    def test_bad_records_say_why_and_follow_on_error(self) -> None:
        def header(subject: str, schema: object, **more: object) -> bytes:
            return b"\0" + self.registry.add(subject, schema, **more).to_bytes(4, "big")

        good = self.registry.framed(self.values, ONE, {"id": 1}, {"id": 2})
        bad = {
            b'{"id": 1}': "looks like JSON",
            b"": "starts with a zero byte",
            b"\0\0\0\0\7\2": "no schema with the id 7",
            b"\0\xff\0\0\0": "no schema with the id 4278190080",
            good[0][:-1]: "ends in the middle",
            good[0] + b"x": "more bytes follow",
            header("other", "message M {}", schemaType="PROTOBUF"): "PROTOBUF, and not Avro",
            header("other", record("Lost", id="Gone")): "'Gone' is not defined",
            header("other", record("Text", id="string")) + b"\2x": "column 'id'",
            header("other", record("List", next=["null", "List"])) + b"\2" * 500_000: "deeper than 128",
        }
        self.broker.send(self.topic, [(None, each) for each in [good[0], *bad, good[1]]])
        self.assertRegex(self.refusal(self.copy_job()), rf"{self.topic}\[0\]:1.*looks like JSON")
        self.weir(self.copy_job("on_error = 'skip'"))
        self.assertEqual(self.rows(), [{"id": 1}, {"id": 2}])
        self.assertEqual([each["line"] for each in self.rows("bad")], list(range(1, len(bad) + 1)))
        for row, words in zip(self.rows("bad"), bad.values()):
            self.assertIn(words, row["reason"])
        self.assertEqual(self.rows("bad")[2]["text"], "\\x000000000702")

    def test_a_replica_may_lag_and_an_unknown_id_costs_few_requests(self) -> None:
        self.send(ONE, {"id": 1})
        self.broker.send(self.topic, [(None, b"\0\0\0\0\7")] * 500)
        self.registry.lag = 2
        self.weir(self.copy_job("on_error = 'skip'"))
        self.assertEqual((self.rows(), len(self.rows("bad"))), ([{"id": 1}], 500))
        self.assertLess(self.registry.lookups, 50)

    def test_a_registry_that_is_down_is_waited_for(self) -> None:
        self.send(ONE, {"id": 1})
        self.registry.outage = 503
        running = self.start(self.copy_job("on_error = 'skip'", until=""))
        self.wait_until_turned_away(running)
        self.registry.outage = None
        self.wait_for(running, lambda: len(self.rows()) == 1)

        self.registry.outage = 0
        old = self.registry.framed(self.values, ONE, {"id": 2}, {"id": 4})
        new = self.registry.framed(self.values, record("One", id="int"), {"id": 3})
        self.broker.send(self.topic, [(None, each) for each in [old[0], new[0], old[1]]])
        self.wait_until_turned_away(running)
        self.registry.outage = None
        self.wait_for(running, lambda: len(self.rows()) >= 4)
        running.terminate()
        self.assertIn(f"cannot use the schema registry at {self.registry.url}", self.finish(running))
        self.assertEqual((self.rows(), self.rows("bad")), ([{"id": each} for each in (1, 2, 3, 4)], []))

    def test_the_next_url_stands_in_and_a_wrong_one_loses_nothing(self) -> None:
        self.send(ONE, {"id": 1})
        job = self.copy_job("on_error = 'skip'\ncolumns = ['id']\ntypes = { id = 'bigint' }")
        url = self.registry.url
        self.assertIn("HTTP 404", self.refusal(job.replace(url, f"{url}/api")))
        with schema_registry() as broken:
            broken.outage = 500
            self.weir(job.replace(url, f"{broken.url}, {url}/"))
        self.assertEqual((self.rows(), self.rows("bad")), ([{"id": 1}], []))

    def test_logins_are_checked_and_never_shown_or_stored(self) -> None:
        self.send(ONE, {"id": 1})
        self.registry.authorization = "Basic " + base64.b64encode(b"ann:open/sesame").decode()
        url, job = self.registry.url, self.copy_job(until="")

        def with_login(login: str) -> str:
            return self.copy_job(login, until="")

        said = self.refusal(with_login("registry.user = 'ann'\nregistry.password = 'old-sesame'"))
        self.assertIn("refuses the login", said)
        said += self.refusal(job.replace(url, url.replace("//", "//ann:old-sesame@")))
        said += self.refusal(job.replace(url, f"{url}/sesame@"))
        said += self.refusal(with_login("registry.token = 'old-sesame'"))
        said += self.weir(job.replace(url, url.replace("//", "//ann:open%2Fsesame@")), "run", "--once")
        self.send(ONE, {"id": 2})
        said += self.weir(with_login("registry.user = 'ann'\nregistry.password = 'open/sesame'"), "run", "--once")
        self.send(ONE, {"id": 3})
        self.registry.authorization = "Bearer sesame-token"
        said += self.weir(with_login("registry.token = 'sesame-token'"), "run", "--once")
        said += self.weir(with_login("registry.token = 'sesame-token'"), "explain")
        self.assertEqual(self.rows(), [{"id": 1}, {"id": 2}, {"id": 3}])
        self.assertNotIn("sesame", said)
        for each in self.folder.rglob("*"):
            if each.is_file() and each.name != "job.toml":
                self.assertNotIn(b"sesame", each.read_bytes(), each)

    def serve_tls(self, name: str) -> None:
        """With a certificate for that name, which is also the one that a client must have."""
        certificate, key = self.folder / "tls.pem", self.folder / "tls.key"
        make = "openssl req -x509 -newkey ec -pkeyopt ec_paramgen_curve:P-256 -nodes -subj /CN=registry"
        files = ["-addext", f"subjectAltName={name}", "-out", str(certificate), "-keyout", str(key)]
        subprocess.run([*make.split(), *files], check=True, capture_output=True)
        tls = ssl.create_default_context(ssl.Purpose.CLIENT_AUTH, cafile=certificate)
        tls.load_cert_chain(certificate, key)
        tls.verify_mode = ssl.CERT_REQUIRED
        self.registry = self.enterContext(schema_registry(tls))

    def test_tls_verifies_the_authority_and_the_name(self) -> None:
        trust = "registry.ca_file = 'tls.pem'\n"
        identity = "registry.cert_file = 'tls.pem'\nregistry.key_file = 'tls.key'\n"
        self.assertIn("does not seem to use TLS", self.refusal(self.copy_job().replace("http:", "https:")))
        self.serve_tls("DNS:registry.invalid")
        self.assertIn("subject name matches", self.refusal(self.copy_job(trust + identity)))
        self.serve_tls("IP:127.0.0.1")
        self.send(ONE, {"id": 1})
        self.assertIn("'ca_file'", self.refusal(self.copy_job(identity)))
        self.weir(self.copy_job(trust + identity))
        self.assertEqual(self.rows(), [{"id": 1}])


if __name__ == "__main__":
    main()
