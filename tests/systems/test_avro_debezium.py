"""Real Debezium's events, as Avro, leave weir with the table that PostgreSQL has.

Confluent's converter is not on Maven Central. So the events are captured as JSON with their
schemas, and Apache Avro's library writes them again, by the converter's mapping of types.
"""

import base64
import json
import secrets
import time
from collections import Counter
from decimal import Decimal
from typing import Any

from apache_avro import Schema
from avro_jobs import PATIENCE_SECONDS, AvroCase, main
from servers import postgres, sql

DECIMAL = "org.apache.kafka.connect.data.Decimal"
KINDS = {"int8": "int", "int16": "int", "int32": "int", "int64": "long", "float32": "float", "float64": "double"}

TABLE = """CREATE TABLE items (shop int, id uuid, price numeric(10,2), free numeric, day date, at timestamp,
    zoned timestamptz, clock time, raw bytea, tags text[], document jsonb, large text, PRIMARY KEY (shop, id));
    ALTER TABLE items ALTER large SET STORAGE EXTERNAL"""
INSERT = """INSERT INTO items SELECT n, md5(n::text)::uuid, n * -1.25, n / 7.0, date '1969-12-29' + n,
    timestamp '2024-03-01 10:00:00.000001' + n * interval '1h', timestamptz '2024-03-01 10:00+02', time '01:02:03.5',
    '\\x00ff', ARRAY['a', NULL, n::text], jsonb_build_object('n', n), repeat(md5(n::text), 200)
    FROM generate_series({}, {}) n"""
CHANGES = [
    INSERT.format(4, 6),
    "UPDATE items SET price = 0.5, tags = NULL WHERE shop IN (1, 4)",
    "DELETE FROM items WHERE shop IN (2, 5)",
    "ALTER TABLE items ADD tier int NOT NULL DEFAULT 3",
    "UPDATE items SET tier = 4, day = 'infinity', at = '-infinity' WHERE shop = 6",
]
QUERY = """SELECT concat_ws('|', shop, id, price, free, day, at, extract(epoch FROM zoned), clock, raw, tags, document,
    md5(large), tier) AS line FROM items"""


def avro_type(connect: Any, defined: set[str]) -> Schema:
    kind, name = connect["type"], connect.get("name")
    made: Schema = {"type": KINDS.get(kind, kind), **({"connect.name": name} if name else {})}
    if kind == "struct" and name in defined:
        made = name
    elif kind == "struct":
        defined.add(name)
        made |= {"type": "record", "name": name, "fields": []}
        for field in connect["fields"]:
            default = {"default": field.get("default")} if field["optional"] or "default" in field else {}
            made["fields"].append({"name": field["field"], "type": avro_type(field, defined), **default})
    elif kind == "array":
        made["items"] = avro_type(connect["items"], defined)
    elif name == DECIMAL:
        precision = int(connect["parameters"]["connect.decimal.precision"])
        made |= {"logicalType": "decimal", "precision": precision, "scale": int(connect["parameters"]["scale"])}
    if not connect["optional"]:
        return made
    return [made, "null"] if "default" in connect else ["null", made]


def avro_datum(connect: Any, value: Any) -> Any:
    if value is None:
        return None
    if connect["type"] == "struct":
        return {each["field"]: avro_datum(each, value[each["field"]]) for each in connect["fields"]}
    if connect.get("name") == DECIMAL:
        digits = int.from_bytes(base64.b64decode(value), "big", signed=True)
        return Decimal(digits).scaleb(-int(connect["parameters"]["scale"]))
    return base64.b64decode(value) if connect["type"] == "bytes" else value


class Debezium(AvroCase):
    def as_avro(self, subject: str, text: bytes | None) -> bytes | None:
        if text is None:
            return None
        event = json.loads(text)
        schema = avro_type(event["schema"], set())
        return self.registry.framed(subject, schema, avro_datum(event["schema"], event["payload"]))[0]

    def test_the_table_is_the_same_and_so_it_is_after_compaction(self) -> None:
        prefix = f"avro_{secrets.token_hex(4)}"
        captured = f"{prefix}.public.items"
        self.broker.create(captured)
        with postgres("wal_level=logical", "fsync=off") as server:
            url = f"{server}/postgres"
            sql(url, f"{TABLE}; {INSERT.format(1, 3)}")
            with self.broker.debezium(url, prefix):
                for each in CHANGES:
                    sql(url, each)
                deadline = time.monotonic() + PATIENCE_SECONDS
                while len(records := self.broker.read(captured)) < 13:
                    self.assertLess(time.monotonic(), deadline)
                    time.sleep(0.2)
            expected = Counter(sql(url, QUERY))
        events = [(self.as_avro(self.keys, each.key), self.as_avro(self.values, each.value)) for each in records]
        # Of the two deletions, compaction has left only the tombstone of the first.
        del events[[value for _, value in events].index(None) - 1]
        self.broker.send(self.topic, events)
        self.weir(
            f"""CREATE TABLE items () WITH ({self.options("debezium-avro")}, kafka.until = 'end');
            CREATE MATERIALIZED VIEW lines WITH (path = 'out', format = 'jsonl') AS {QUERY};"""
        )
        found: Counter[str] = Counter()
        for row in self.rows():
            found[row["line"]] += 1 if row["_op"] == "+" else -1
        self.assertEqual(len(expected), 4)
        self.assertEqual({line: count for line, count in found.items() if count}, expected)


if __name__ == "__main__":
    main()
