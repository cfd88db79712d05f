"""Each row arrives once, as Kafka's read-committed Java consumer sees it, whatever goes wrong."""

import random
import shutil
import signal
import time
from collections.abc import Callable

from broker import Record
from kafka_jobs import EAGER_COMPACTION, Case, Copy, run_cases, wait_until
from kafka_proxy import Request, Trap

SINK = "weir-out-"
STEPS = [Request.INIT_PRODUCER_ID, Request.ADD_PARTITIONS_TO_TXN, Request.PRODUCE, Request.END_TXN]
RECEIPT_STEPS = [Request.ADD_OFFSETS_TO_TXN, Request.TXN_OFFSET_COMMIT]
SHORT_TIMEOUT = "'transaction.timeout.ms' = 3000"


def kills_around_each_step_of_a_commit(case: Case) -> None:
    copy = Copy(case, 20_000)
    chance = random.Random(1)
    for step in STEPS + ([] if case.mirrored else RECEIPT_STEPS):
        for answered in False, True:
            # A run's first transactions are its claim and its recovery, and later ones are of checkpoints.
            skip = 0 if step == Request.INIT_PRODUCER_ID else chance.randint(0, 3)
            copy.crash_at(step, copy.transactions, answered, skip, chance.randint(1, 3))
    if case.mirrored:
        for answered in False, True:
            copy.crash_at(Request.END_TXN, SINK, answered, 2)
    assert 0 < len(copy.witnessed()) < len(copy.expected)
    copy.finish()
    assert case.mirrored or len(case.broker.read(copy.output, committed=False)) > len(copy.expected), "none aborted"


def the_answer_to_a_commit_is_lost(case: Case) -> None:
    copy = Copy(case, 600)
    trap = Trap(copy.proxy, Request.END_TXN, copy.transactions, answered=True, skip=2)
    trap.release(cut=True)
    copy.start("--once", rate=500).succeeds()
    assert trap.sprung.is_set()
    copy.check()


def outlive_transaction(case: Case, topic: str) -> None:
    """Waits until the broker has aborted the open transaction there, which adds a marker."""
    ends = [end for _, end in case.broker.offsets(topic)]
    wait_until(lambda: [end for _, end in case.broker.offsets(topic)] != ends, "the timeout")


def wake_a_zombie(case: Case, times_out: bool) -> None:
    copy = Copy(case, 5000, SHORT_TIMEOUT if times_out else "")
    trap = Trap(copy.proxy, Request.END_TXN, copy.transactions, skip=3)
    zombie = copy.start(rate=200)
    zombie.until(trap.sprung.is_set, "a commit")
    zombie.process.send_signal(signal.SIGSTOP)
    if times_out:
        outlive_transaction(case, copy.mirror or copy.output)
    if not case.mirrored:
        shutil.copytree(case.folder / "job.state", case.folder / "heir.state")
    heir = copy.start(name="heir")
    heir.until(lambda: len(copy.witnessed()) >= len(copy.expected), "the heir's rows")
    trap.release()
    zombie.process.send_signal(signal.SIGCONT)
    zombie.fails("has taken over")
    copy.feed(100)
    heir.until(lambda: len(copy.witnessed()) >= len(copy.expected), "the heir to go on")
    heir.stop()
    copy.check()


def a_zombie_wakes_in_its_commit(case: Case) -> None:
    wake_a_zombie(case, times_out=False)


def a_zombie_wakes_after_its_transaction_has_timed_out(case: Case) -> None:
    wake_a_zombie(case, times_out=True)


def a_zombie_starts_its_producer_after_its_heir(case: Case) -> None:
    copy = Copy(case, 1000)
    copy.crash_at(Request.END_TXN, SINK, answered=False, skip=2)
    trap = Trap(copy.proxy, Request.INIT_PRODUCER_ID, SINK)
    zombie = copy.start()
    zombie.until(trap.sprung.is_set, "its recovery")
    zombie.process.send_signal(signal.SIGSTOP)
    if not case.mirrored:
        shutil.copytree(case.folder / "job.state", case.folder / "heir.state")
    heir = copy.start(name="heir")
    heir.until(lambda: len(copy.witnessed()) >= len(copy.expected), "the heir's rows")
    trap.release()
    zombie.process.send_signal(signal.SIGCONT)
    zombie.fails("has taken over")
    copy.feed(100)
    heir.until(lambda: len(copy.witnessed()) >= len(copy.expected), "the heir to go on")
    said = heir.stop()
    assert "retrying" in said and "rolling back" not in said, said
    copy.check()


def a_checkpoint_outlasts_the_transaction_timeout(case: Case) -> None:
    copy = Copy(case, 1000, SHORT_TIMEOUT)
    trap = Trap(copy.proxy, Request.END_TXN, copy.transactions, skip=2 if case.mirrored else 1)
    run = copy.start("--once", rate=200, every="4s")
    run.until(trap.sprung.is_set, "a commit")
    run.process.send_signal(signal.SIGSTOP)
    outlive_transaction(case, copy.mirror or copy.output)
    trap.release()
    run.process.send_signal(signal.SIGCONT)
    run.succeeds()
    copy.check()


def a_commit_needs_longer_than_a_transaction_may_take(case: Case) -> None:
    copy = Copy(case, 4000, SHORT_TIMEOUT + ", 'queue.buffering.max.messages' = 200")
    copy.proxy.before = lambda kind, request: time.sleep(0.1 if kind == Request.PRODUCE else 0)
    copy.start("--once", every="1h").succeeds()
    copy.check()


def input_transactions_are_aborted_or_stay_open(case: Case) -> None:
    copy = Copy(case, 100)
    for commit in False, True, False:
        if commit:
            copy.feed(300, transaction=copy.input)
        else:
            case.broker.send(copy.input, [(n, {"n": -1}) for n in range(300)], transaction=copy.input)
        copy.feed(100)
        run = copy.start()
        settled = len(copy.expected) - (400 if commit else 100)
        run.until(lambda: len(copy.witnessed()) >= settled, "the rows before the open transaction")
        copy.crash(run)
        case.broker.end(copy.input, commit)
    copy.finish()


def topics_gain_partitions(case: Case) -> None:
    copy = Copy(case, 1000)
    for partitions, answered in (3, True), (4, False):
        copy.crash_at(Request.END_TXN, SINK, answered, skip=2)
        for topic in filter(None, (copy.input, copy.output, copy.mirror)):
            case.broker.grow(topic, partitions)
        copy.feed(100, partitions - 1)
    run = copy.start()
    run.until(lambda: len(copy.witnessed()) >= len(copy.expected), "the rows so far")
    for topic in copy.input, copy.output:
        case.broker.grow(topic, 5)
    copy.feed(100, 4)
    run.until(lambda: len(copy.witnessed()) >= len(copy.expected), "the rows of the new partition")
    run.stop()
    copy.check()
    assert {each.partition for each in case.broker.read(copy.output)} == set(range(5))


def retention_takes_the_last_commit_while_the_job_is_down(case: Case) -> None:
    copy = Copy(case, 2000)
    copy.crash_at(Request.END_TXN, SINK, answered=True, skip=2)
    earlier = copy.witnessed()
    case.broker.configure(copy.output, {"retention.ms": 1})
    wait_until(lambda: all(first == end for first, end in case.broker.offsets(copy.output)), "retention")
    case.broker.configure(copy.output, {"retention.ms": -1})
    copy.start("--once").succeeds()
    assert earlier
    copy.check(earlier)


def compact(case: Case, topic: str, is_done: Callable[[list[Record]], bool]) -> None:
    def look() -> bool:
        # Only another record closes the newest segment.
        for partition in range(len(case.broker.offsets(topic))):
            case.broker.send(topic, [("nudge", None)], partition)
        return is_done([each for each in case.broker.read(topic) if each.value])

    case.broker.configure(topic, EAGER_COMPACTION)
    wait_until(look, "compaction")


def compaction_takes_the_last_commit_while_the_job_is_down(case: Case) -> None:
    copy = Copy(case, 2000)
    copy.crash_at(Request.END_TXN, SINK, answered=True, skip=2)
    earlier = copy.witnessed()
    case.broker.send(copy.output, [(n, None) for n in earlier])
    compact(case, copy.output, lambda left: not left)
    if case.mirrored:
        compact(case, copy.mirror, lambda left: [each.key for each in left].count(b"head/0") == 1)
    copy.start("--once").succeeds()
    assert earlier
    copy.check(earlier)


def the_input_is_compacted_or_expires(case: Case) -> None:
    copy = Copy(case, 200)
    copy.finish()
    case.broker.send(copy.input, [(n, None) for n in copy.expected])
    compact(case, copy.input, lambda left: not left)
    copy.feed(100)
    copy.finish()

    def expire() -> None:
        case.broker.configure(copy.input, {"cleanup.policy": "delete", "retention.ms": 1})
        wait_until(lambda: all(first == end for first, end in case.broker.offsets(copy.input)), "retention")
        case.broker.configure(copy.input, {"retention.ms": -1})

    expire()
    copy.feed(100)
    copy.finish()
    copy.feed(7, partition=0)
    expire()
    copy.start("--once").fails("7 offsets", "expired before they were read")


run_cases(
    [a_commit_needs_longer_than_a_transaction_may_take, the_input_is_compacted_or_expires],
    both=[
        kills_around_each_step_of_a_commit,
        the_answer_to_a_commit_is_lost,
        a_zombie_wakes_in_its_commit,
        a_zombie_wakes_after_its_transaction_has_timed_out,
        a_zombie_starts_its_producer_after_its_heir,
        a_checkpoint_outlasts_the_transaction_timeout,
        input_transactions_are_aborted_or_stay_open,
        topics_gain_partitions,
        retention_takes_the_last_commit_while_the_job_is_down,
        compaction_takes_the_last_commit_while_the_job_is_down,
    ],
)
