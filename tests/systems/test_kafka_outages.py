"""The broker is killed under running jobs, is down when others start, and is then another cluster."""

from kafka_jobs import Case, Copy, run_cases
from kafka_proxy import Request, Trap


def beside(case: Case, name: str, mirrored: bool) -> Case:
    (case.folder / name).mkdir()
    other = Case(case.broker, case.folder / name, mirrored)
    other.runs = case.runs
    return other


def the_broker_is_killed_and_replaced(case: Case) -> None:
    broker = case.broker
    steps = [(Request.PRODUCE, True, False), (Request.END_TXN, False, False), (Request.END_TXN, False, True)]
    copies = [Copy(beside(case, str(index), step[2]), 3000) for index, step in enumerate(steps)]
    traps = [Trap(copy.proxy, step[0], copy.transactions, step[1], 2) for copy, step in zip(copies, steps)]
    latecomer = Copy(beside(case, "late", mirrored=True), 100)
    runs = [copy.start(rate=500) for copy in copies]
    for run, trap in zip(runs, traps):
        run.until(trap.sprung.is_set, "a commit")
    broker.kill()
    for trap in traps:
        trap.release(cut=True)

    source = case.at(latecomer.input, "timeout = '1s'")
    without_columns = f"source.in.{source}\nsink.out = {{ from = 'in', path = 'out.jsonl' }}"

    sampling = case.start(without_columns, "--once")
    mirrored = latecomer.start("--once")
    case.start(without_columns, name="check", command="check").fails("Connection refused")
    for run in sampling, mirrored:
        run.until(lambda: "retrying" in run.said(), "the reason")
    broker.start()
    for run, copy in zip(runs, copies):
        copy.feed(100)
        run.until(lambda: len(copy.witnessed()) >= len(copy.expected), "the rows")
        run.stop()
        copy.check()
    mirrored.succeeds()
    latecomer.check()
    sampling.succeeds()
    assert len((case.folder / "out.jsonl").read_text().splitlines()) == 100

    broker.kill(wipe=True)
    broker.start()
    broker.create(latecomer.input, 2)
    broker.send(latecomer.input, [(n, {"n": -n}) for n in range(300)])
    case.start(without_columns, "--once").fails("another cluster", "--reset-state in")
    case.start(without_columns, "--once", "--reset-state", "in").succeeds()
    assert len((case.folder / "out.jsonl").read_text().splitlines()) == 400


run_cases([the_broker_is_killed_and_replaced])
