"""What a real broker makes of weir's records and logins, and weir of its topics."""

import ctypes
import json
import re
import time
from collections.abc import Sequence
from typing import Any

from broker import ROOT
from kafka_jobs import Case, Copy, run_cases
from kafka_proxy import Proxy, Request, Trap

DAY_MS = 86_400_000


def write_rows(case: Case, rows: Sequence[object]) -> None:
    (case.folder / "in.jsonl").write_text("".join(json.dumps(row) + "\n" for row in rows))


def rows_in(case: Case, name: str) -> list[Any]:
    file = case.folder / name
    return [json.loads(line) for line in file.read_text().splitlines()] if file.exists() else []


def reading(source: str, more: str = "columns = ['n']") -> str:
    return f"[source.in]\n{source}\n{more}\n[sink.out]\nfrom = 'in'\npath = 'out.jsonl'\n"


def writing(sink: str, source: str = "", more: str = "") -> str:
    return f"[source.in]\npath = 'in.jsonl'\n{source}\n[sink.out]\nfrom = 'in'\n{sink}\n{more}\n"


def logged_in(case: Case, topic: str, more: str = "", properties: str = "", **changes: str) -> str:
    """With the properties of the manual's example."""
    manual = (ROOT / "docs/kafka.md").read_text()
    given = dict(re.findall(r'(?m)^"((?:security|sasl|ssl)\.[\w.]+)" = "(.*?)"', manual))
    assert given["sasl.password"] == "${KAFKA_PASSWORD}" and "ssl.ca.location" in given
    given |= {"sasl.password": case.broker.password, "ssl.ca.location": str(case.broker.certificate)}
    given |= {name.replace("_", "."): value for name, value in changes.items()}
    listed = ", ".join([f"'{name}' = '{value}'" for name, value in given.items()] + [properties] * bool(properties))
    return case.at(topic, f"{more}{', ' * bool(more)}properties = {{ {listed} }}", case.broker.secure_address)


def the_manuals_login_works_and_a_refusal_is_told_at_once(case: Case) -> None:
    topic = case.broker.new_topic("secure")
    write_rows(case, [{"n": 1}])
    case.start(writing(logged_in(case, topic)), name="write").succeeds()
    assert case.broker.rows(topic) == [{"n": 1}]
    case.start(reading(logged_in(case, topic)), "--once").succeeds()
    assert rows_in(case, "out.jsonl") == [{"n": 1}]

    def attempt(**changes: str) -> str:
        return reading(logged_in(case, topic, "timeout = '1h'", "", **changes))

    said = case.start(attempt(sasl_password="sesame"), "--once").fails("check sasl.username")
    assert "sesame" not in said
    case.start(attempt(sasl_mechanism="SCRAM-SHA-512"), "--once").fails("sasl.mechanism")
    case.start(attempt(ssl_ca_location="probe"), "--once").fails("certificate authority")
    case.broker.allow_scram()
    scram = case.start(attempt(sasl_mechanism="SCRAM-SHA-256"), "--once")
    if ctypes.CDLL("librdkafka.so.1").rd_kafka_version() < 0x02060100:
        scram.fails("too old", "2.6.1")
    else:
        scram.succeeds()


def a_misspelt_topic_is_not_created(case: Case) -> None:
    topic = case.broker.new_topic("there") + "-not"
    write_rows(case, [{"n": 1}])
    for command in "check", "run":
        case.start(writing(case.at(topic)), command=command).fails("no such topic")
    case.start(reading(case.at(topic), "")).fails("no such topic")
    case.start(f"checkpoint.mirror.{case.at(topic)}\n" + writing("path = 'out'")).fails("no such topic")
    waiting = case.start(reading(case.at(topic)), "--once")
    waiting.until(lambda: "no such topic" in waiting.said(), "the reason")
    assert topic not in case.broker.topics()
    case.start(writing(case.at(topic, "properties.allow.auto.create.topics = true")), name="make").succeeds()
    waiting.succeeds()
    assert case.broker.rows(topic) == [{"n": 1}]


def a_topic_that_was_made_anew_is_refused(case: Case) -> None:
    topic, proxy = case.broker.new_topic("anew"), Proxy(case.broker.address)
    case.broker.send(topic, [(None, {"n": 1})] * 5)
    job = reading(case.at(topic, address=proxy.address))
    run = case.start(job)
    run.until(lambda: len(rows_in(case, "out.jsonl")) == 5, "the rows")
    trap = Trap(proxy, Request.FETCH, topic)
    run.until(trap.sprung.is_set, "a fetch")
    case.broker.delete(topic)
    case.broker.create(topic)
    case.broker.send(topic, [(None, {"n": 1})] * 8)
    trap.release(cut=True)
    run.fails("made anew")
    for command in "check", "run":
        case.start(job, command=command).fails("made anew", "--reset-state in")
    assert len(rows_in(case, "out.jsonl")) == 5


def latest_is_where_the_first_run_found_it(case: Case) -> None:
    topic, proxy = case.broker.new_topic("latest", 2), Proxy(case.broker.address)
    case.broker.send(topic, [(n, {"n": -1}) for n in range(10)])
    job = "checkpoint.every = '1h'\n" + reading(case.at(topic, "start = 'latest'", proxy.address))
    # A partition is read only once all are open.
    trap = Trap(proxy, Request.FETCH, topic, skip=20)
    run = case.start(job, "--parallelism", "1")
    run.until(trap.sprung.is_set, "the start")
    run.kill()
    trap.release(cut=True)
    case.broker.grow(topic, 3)
    for partition in range(3):
        case.broker.send(topic, [(None, {"n": partition})], partition)
    case.start(job, "--once").succeeds()
    assert sorted(row["n"] for row in rows_in(case, "out.jsonl")) == [0, 1, 2]
    case.broker.send(topic, [(None, {"n": -1})])
    case.start(job, "--once", "--reset-state", "in").succeeds()
    assert len(rows_in(case, "out.jsonl")) == 3


def a_damaged_batch_is_neither_read_nor_skipped(case: Case) -> None:
    topic, proxy = case.broker.new_topic("damaged"), Proxy(case.broker.address)
    for number in 1000, 7777, 3000:
        case.broker.send(topic, [(None, {"n": number})])
    job = reading(case.at(topic, "until = 'end'", proxy.address))
    proxy.after = lambda kind, request, answer: answer.replace(b"7777}", b"7797}")
    case.start(job).fails("offset 1", "checksum")

    def damage_once(kind: int, request: bytes, answer: bytes) -> bytes:
        if b"7777}" in answer:
            proxy.after = lambda kind, request, answer: answer
        return answer.replace(b"7777}", b"7797}")

    proxy.after = damage_once
    case.start(job).succeeds()
    assert [row["n"] for row in rows_in(case, "out.jsonl")] == [1000, 7777, 3000]


def records_have_their_event_time_as_far_as_retention_allows(case: Case) -> None:
    topic = case.broker.new_topic("dated")
    now = int(time.time() * 1000)
    times = [now - 1000, now - 5000, now - 3000 * DAY_MS, now + DAY_MS]
    write_rows(case, [{"id": 1, "at": at} for at in times])
    timed = "time = 'at'\ntime_unit = 'ms'\nmax_delay = '4000d'"
    case.start("checkpoint.every = '1h'\n" + writing(case.at(topic, "key = 'id'"), timed), name="write").succeeds()
    assert [row["at"] for row in case.broker.rows(topic)] == sorted(times)
    old, *recent, ahead = (each.time_ms for each in case.broker.read(topic))
    assert recent == [now - 5000, now - 1000] and now - 4 * DAY_MS < old < now - 3 * DAY_MS and ahead < now + DAY_MS

    windows = f"""
        source.in = {{ {case.at(topic, "record_time = true, until = 'end'")}, max_delay = "0s" }}
        op.days = {{ type = "window", from = "in", size = "1d", aggregates = {{ n = "count" }} }}
        sink.out = {{ from = "days", path = "out.jsonl" }}"""
    case.start(windows).succeeds()
    days = sorted({time.strftime("%Y-%m-%d", time.gmtime(at / 1000)) for at in times})
    assert sorted(row["window_start"][:10] for row in rows_in(case, "out.jsonl")) == days


def a_second_job_finds_an_old_table_as_the_first_left_it(case: Case) -> None:
    topic = case.broker.new_topic("table")
    changes = [{"id": str(n * 7 % 20), "at": 1_500_000_000 + n * 60, "gone": n % 3 == 0} for n in range(15)]
    write_rows(case, [*changes, {"id": '"quoted"', "at": 1_500_009_000, "gone": True}])
    timed = "key = 'id'\ntime = 'at'\ntime_unit = 's'\nmax_delay = '1s'\non_late = 'fail'\n"
    case.start(writing(case.at(topic, "key = 'id'"), timed + "deleted = 'gone'"), name="write").succeeds()
    assert len(case.broker.read(topic)) == len(changes) + 1
    case.start(reading(case.at(topic), timed), "--once").succeeds()
    found = [(row["id"], row["at"] is None) for row in rows_in(case, "out.jsonl")]
    assert found == [(each["id"], each["gone"]) for each in changes] + [('"quoted"', True)], found


def send_rejected_rows(case: Case, may_describe: bool) -> None:
    # Together the good rows are too large for one batch.
    topic = case.broker.new_topic("strict", 1, {"cleanup.policy": "compact", "max.message.bytes": 5000})
    if not may_describe:
        case.broker.deny("TOPIC", topic, "DESCRIBE_CONFIGS")
    noise = [f"{n * 2654435761 % 2**32:x}{n * 40503 * n % 2**31:x}" for n in range(1, 2000)]
    rows: list[dict[str, object]] = [{"id": n, "text": noise[n]} for n in range(1000)]
    for place in 100, 101, 700:
        rows[place]["id"] = None
    rows[400]["text"] = "".join(noise)
    write_rows(case, rows)
    sink = logged_in(case, topic, "key = 'id'")
    head = "checkpoint.every = '1h'\n"
    case.start(head + writing(sink)).fails("on_error")
    assert not case.broker.read(topic)
    skip = "on_error = 'skip'\n[sink.bad]\nfrom = 'out.bad'\npath = 'bad.jsonl'"
    case.start(head + writing(sink, more=skip)).succeeds()
    assert [row["id"] for row in case.broker.rows(topic)] == [n for n in range(1000) if n not in (100, 101, 400, 700)]
    bad = [row["reason"] for row in rows_in(case, "bad.jsonl")]
    assert len(bad) == 4 and sum("max.message.bytes" in reason for reason in bad) == 1, bad
    if may_describe:
        case.start(writing(case.at(topic)), name="keyless").fails("give the sink a `key`")


def rejected_rows_are_found_before_the_checkpoint(case: Case) -> None:
    send_rejected_rows(case, may_describe=True)


def rejected_rows_are_found_by_the_brokers_answers(case: Case) -> None:
    send_rejected_rows(case, may_describe=False)


def a_sink_works_without_the_right_to_its_group(case: Case) -> None:
    topic = case.broker.new_topic("groupless")
    case.broker.deny("GROUP", topic, "READ")
    write_rows(case, [{"n": 1}])
    sink = logged_in(case, topic, "", f"'transactional.id' = '{topic}'")
    assert "consumer group" in case.start(writing(sink)).succeeds()
    assert case.broker.rows(topic) == [{"n": 1}]


def a_mirror_must_be_compacted(case: Case) -> None:
    write_rows(case, [{"n": 1}])
    mirror = f"checkpoint.mirror.{case.at(case.broker.new_topic('mirror'))}\n"
    case.start(mirror + writing("path = 'out'")).fails("set cleanup.policy=compact")


def keys_go_where_the_java_client_puts_them(case: Case) -> None:
    copy = Copy(case, 300)
    copy.finish()
    places = [sorted((each.partition, each.key) for each in case.broker.read(topic)) for topic in (copy.input, copy.output)]
    assert places[0] == places[1]


run_cases(
    [
        the_manuals_login_works_and_a_refusal_is_told_at_once,
        a_misspelt_topic_is_not_created,
        a_topic_that_was_made_anew_is_refused,
        latest_is_where_the_first_run_found_it,
        a_damaged_batch_is_neither_read_nor_skipped,
        records_have_their_event_time_as_far_as_retention_allows,
        a_second_job_finds_an_old_table_as_the_first_left_it,
        rejected_rows_are_found_before_the_checkpoint,
        rejected_rows_are_found_by_the_brokers_answers,
        a_sink_works_without_the_right_to_its_group,
        a_mirror_must_be_compacted,
        keys_go_where_the_java_client_puts_them,
    ]
)
