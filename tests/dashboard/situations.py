"""Each function is a job in some trouble, and what its operator must then be shown."""

import json
import re
import signal
import socket
import threading
import time
import urllib.request
from collections.abc import Callable
from typing import Any

from browser import FOREIGN_NAME, PATIENCE
from scene import Dashboard, Job, Scene

SITUATIONS: dict[str, Callable[[Scene], None]] = {}
NEEDS = {"broker_down": "kafka", "thirty_stages": "sql"}

TIMED = 'time = "t", time_unit = "s", max_delay = "1s"'
COUNTED = """
op.counts = { type = "window", from = "clicks", by = "k", size = "1h", aggregates = { n = "count" } }
sink.out = { from = "counts", path = "out" }
"""


def situation(function: Callable[[Scene], None]) -> Callable[[Scene], None]:
    SITUATIONS[function.__name__] = function
    return function


def fetch(job: Job, path: str) -> str:
    with urllib.request.build_opener(urllib.request.ProxyHandler({})).open(f"http://{job.address}{path}") as answer:
        return str(answer.read().decode())


def figures(job: Job, path: str = "/api/status") -> Any:
    return json.loads(fetch(job, path))


def start_fan_out(scene: Scene) -> Job:
    """One key makes 600,000 pairs of a few rows, for a sink that takes 200 a second."""
    now = int(time.time())
    for name in "clicks.csv", "sales.csv":
        scene.append(name, "k,t\n" + "".join(f"{'crawler-7' if row % 5 else row},{now + row // 500}\n" for row in range(1000)))
    return scene.run(f"""
        source.clicks = {{ path = "clicks.csv", follow = true, {TIMED} }}
        source.sales = {{ path = "sales.csv", follow = true, {TIMED} }}
        op.touches = {{ type = "interval_join", left = "clicks", right = "sales", on = "k", lower = "-5s", upper = "5s" }}
        sink.report = {{ from = "touches", path = "out", rate = 200 }}""")


@situation
def slow_sink_and_hot_key(scene: Scene) -> None:
    job = start_fan_out(scene)
    page = scene.open(job.address)
    scene.wait("both causes", lambda: page.causes()[:2] == ["bottleneck", "hot_key"])
    page.record_causes()
    scene.wait("a checkpoint to be held up", lambda: page.says("slow_checkpoint"))
    scene.wait("a long silence", lambda: float(figures(job)["stages"][0]["partitions"][0]["silent_seconds"]) > 8)
    scene.wait("the sink's rate and load", lambda: 150 <= page.rate_of("report") <= 220 and page.busy_percent("report") >= 90)

    assert page.recorded_causes() <= {"bottleneck hot_key", "bottleneck hot_key slow_checkpoint"}, page.recorded_causes()
    assert "The sink 'report' is the bottleneck" in page.says("bottleneck")
    assert page.texts(".node.warning .name") == ["touches", "report"]
    assert "key crawler-7" in page.node("touches")
    assert "crawler-7" in page.text("[data-view=report] table")
    assert page.evaluate("[...document.querySelectorAll('#plots .trace')].filter((line) => line.getTotalLength() > 0).length") == 4
    first, second = scene.status(job).split("\n")[:2]
    assert first.startswith("The sink 'report' is the bottleneck") and "key 'crawler-7'" in second
    scene.photograph(page)


@situation
def fan_out_into_a_window(scene: Scene) -> None:
    """The sources have been read and are silent, while one key keeps the join at work."""
    now = int(time.time())
    for name in "clicks.csv", "sales.csv":
        scene.append(name, "k,t\n" + "".join(f"{'crawler-7' if row % 5 else row},{now}\n" for row in range(100_000)))
    job = scene.run(f"""
        source.clicks = {{ path = "clicks.csv", follow = true, {TIMED} }}
        source.sales = {{ path = "sales.csv", follow = true, {TIMED} }}
        op.touches = {{ type = "interval_join", left = "clicks", right = "sales", on = "k", lower = "-5s", upper = "5s" }}
        {COUNTED.replace("clicks", "touches")}""")
    page = scene.open(job.address)
    scene.wait("the key", lambda: "crawler-7" in page.says("hot_key"))
    page.record_causes()
    scene.wait("long enough for a silence", lambda: float(figures(job)["elapsed_seconds"]) > 7)
    assert all("hot_key" in each and "silent" not in each for each in page.recorded_causes()), page.recorded_causes()


@situation
def slow_destination(scene: Scene) -> None:
    """The sink is in one write after another, with more rows queued before any request for figures."""
    scene.append("rows.csv", "text\n" + "0123456789abcde\n" * 400_000)
    job = scene.run('source.rows = { path = "rows.csv" }\nsink.pipe = { from = "rows", path = "-", format = "csv" }')

    def read_2000_rows_a_second() -> None:
        assert job.process.stdout
        due = time.monotonic()
        while chunk := job.process.stdout.read(4096):
            due += len(chunk) / 16 / 2000
            time.sleep(max(0, due - time.monotonic()))

    threading.Thread(target=read_2000_rows_a_second, daemon=True).start()
    page = scene.open(job.address)
    scene.wait("a checkpoint to be held up", lambda: page.says("slow_checkpoint"))
    scene.wait("the sink's rate and load", lambda: 1700 <= page.rate_of("pipe") <= 2300 and page.busy_percent("pipe") >= 90)
    assert page.causes()[0] == "bottleneck" and "its destination takes rows no faster" in page.says("bottleneck")
    assert page.texts(".node.warning .name") == ["pipe"]


@situation
def late_and_bad_rows(scene: Scene) -> None:
    punctual = "".join(f"a,{1000 + row}\n" for row in range(20))
    scene.append("<b>clicks.csv", "k,t\n")
    job = scene.run(f"""
        source.clicks = {{ path = "<b>clicks.csv", follow = true, on_error = "skip", {TIMED} }}
        sink.'<i>"out' = {{ from = "clicks", path = "out" }}""")
    page = scene.open(job.address)
    scene.append("<b>clicks.csv", punctual + "<i>slow</i>,989\n" * 6 + "b,<u>noon</u>\n" * 4)
    scene.wait("both causes", lambda: page.causes() == ["late_rows", "bad_rows"])
    assert "Of the last 30 rows of source 'clicks', 6 were late. max_delay = \"30s\"" in page.says("late_rows")
    late, bad = page.texts("[data-source=clicks] table")
    assert re.findall(r"<b>clicks\.csv:(\d+)\t30 s", late) == ["27", "26", "25", "24", "23"], late
    assert "<i>slow</i>" in late and "<b>clicks.csv:31" in bad and "b,<u>noon</u>" in bad
    assert page.node('<i>"out') and not page.texts("main u, .value i:not(.quiet), .name i")
    assert "<b>clicks.csv:27  late by 30 s: <i>slow</i>" in scene.status(job)
    scene.photograph(page)

    # Over the job's life, a third of the rows stay late.
    scene.append("<b>clicks.csv", "c,1\n" * 600)
    scene.wait("those rows", lambda: "<b>clicks.csv:631" in page.text("[data-source=clicks]"))
    scene.wait("a count after them", lambda: float(figures(job)["stages"][0]["late_rows"][0]["age_seconds"]) > 2)
    scene.append("<b>clicks.csv", "a,2000\n" * 1100)
    scene.wait("the warnings to go", lambda: page.causes() in (["flowing"], ["caught_up"]))
    assert "<b>clicks.csv:631" in page.text("[data-source=clicks]")


@situation
def one_row_every_three_seconds(scene: Scene) -> None:
    scene.append("clicks.csv", "k,t\n")
    job = scene.run(f'source.clicks = {{ path = "clicks.csv", follow = true, {TIMED} }}{COUNTED}')

    def trickle() -> None:
        while job.process.poll() is None:
            scene.append("clicks.csv", "a,1\n")
            time.sleep(3)

    def rows_read() -> int:
        return int(page.node("clicks").split()[-2])

    threading.Thread(target=trickle, daemon=True).start()
    page = scene.open(job.address)
    scene.wait("its rate", lambda: page.causes() == ["flowing"] and page.rate_of("clicks") == 0.3)
    page.record_causes()
    before = rows_read()
    scene.wait("four more rows", lambda: rows_read() >= before + 4)
    assert page.recorded_causes() == {"flowing"}, page.recorded_causes()


@situation
def frozen_and_killed(scene: Scene) -> None:
    scene.append("clicks.csv", "k,t\na,1\n")
    job = scene.run(f'source.clicks = {{ path = "clicks.csv", follow = true, {TIMED} }}\nsink.out = {{ from = "clicks", path = "out" }}')
    page = scene.open(job.address)
    scene.wait("green", lambda: page.text("#phase.ok") == "running")
    job.process.send_signal(signal.SIGSTOP)
    assert "the job's process is frozen" in scene.status(job)
    scene.wait("red", lambda: page.causes() == ["frozen"])
    assert page.text("#phase.error") == "frozen" and not page.texts(".ok")
    scene.photograph(page)
    job.process.send_signal(signal.SIGCONT)
    scene.wait("green again", lambda: page.text("#phase.ok") == "running")
    job.process.kill()
    scene.wait("its death", lambda: "It was killed or has crashed" in page.says("gone"))


@situation
def silent_with_long_lag_and_no_file(scene: Scene) -> None:
    scene.append("clicks.csv", f"k,t\na,{int(time.time())}\n")
    job = scene.run(f"""
        source.clicks = {{ path = "clicks.csv", follow = true, wall_clock_lag = "2h", {TIMED} }}
        source.sales = {{ path = "sails/*.csv", columns = ["k", "t"], follow = true, {TIMED} }}
        op.first = {{ type = "dedup", from = "sales", on = "k", within = "1h" }}
        sink.firsts = {{ from = "first", path = "firsts" }}{COUNTED}""")
    page = scene.open(job.address)
    scene.wait("both causes", lambda: page.causes() == ["no_input", "silent_partition"])
    assert "sails/*.csv" in page.says("no_input") and "wall_clock_lag" not in page.says("no_input")
    assert "clicks.csv" in page.says("silent_partition") and 'wall_clock_lag = "2h"' in page.says("silent_partition")
    assert not page.texts("#diagnoses .ok")
    scene.photograph(page)


def end_with(scene: Scene, last_row: bytes, exit_status: int) -> Dashboard:
    job = scene.run(f'source.clicks = {{ path = "-", format = "csv", columns = ["k", "t"], {TIMED} }}{COUNTED}')
    assert job.process.stdin
    job.process.stdin.write(b"k,t\n" + b"a,1\n" * 20)
    page = scene.open(job.address)
    scene.wait("the run", lambda: page.text("#phase") == "running")
    job.process.stdin.write(last_row)
    job.process.stdin.close()
    assert job.process.wait(PATIENCE) == exit_status
    scene.wait("the page to miss the process", lambda: "process has exited" in page.text("#uptime") or page.says("gone"))
    return page


@situation
def finished(scene: Scene) -> None:
    page = end_with(scene, b"a,2\n", 0)
    assert page.causes() == ["finished"] and page.text("#phase.ok") == "finished"
    assert "1 written" in page.node("out") and "21" in page.text("[data-view=out] table")


@situation
def failed(scene: Scene) -> None:
    page = end_with(scene, b"a,noon\n", 1)
    assert page.causes() == ["failed"] and page.text("#phase.error") == "failed"
    assert ":22:" in page.says("failed") and "noon" in page.says("failed")
    scene.photograph(page)


@situation
def cluster(scene: Scene) -> None:
    rows = "".join(f"a,{1000 + row}\n" if row % 10 != 9 else "straggler,1\n" for row in range(20_000))
    scene.append("clicks.csv", "k,t\n" + rows)
    job = scene.run(f"""
        source.clicks = {{ path = "clicks.csv", shared = true, rate = 30, {TIMED} }}
        sink.out = {{ from = "clicks", path = "out", shared = true }}""", "--listen", "127.0.0.1:0", "--workers", "2")
    page = scene.open(job.address)
    scene.wait("the need for workers", lambda: "waiting for 2 workers" in page.text("#diagnoses"))
    address = job.said(r"Listening for workers on (\S+)\n")
    leaver, victim = (scene.start("worker", "--join", address) for _ in range(2))
    scene.wait("rows from the workers", lambda: "straggler" in page.text("[data-source=clicks]") and page.text("[data-view=out] table"))
    assert all(instance["node"] > 0 for stage in figures(job)["stages"] for instance in stage["instances"])

    leaver.process.terminate()
    scene.wait("one to leave", lambda: "left" in page.text("#workers"))
    assert "lost" not in page.text("#workers")
    scene.wait("a past to confuse", lambda: float(figures(job)["stages"][0]["rows_out"]) > 300)
    victim.process.kill()
    shown = scene.wait("the recovery", lambda: re.fullmatch(r"recovering\nfor (\S+) (m?s), up (\S+) .*", page.text("#phase, #uptime")))
    assert shown and (shown[2] == "ms" or float(shown[1]) < figures(job)["elapsed_seconds"] - 9), shown
    assert "lost" in page.text("#workers")
    scene.photograph(page)

    scene.start("worker", "--join", address)
    scene.wait("rows again", lambda: page.says("rolled_back") and page.rate_of("clicks") >= 20)
    went_on = figures(job)["elapsed_seconds"]
    scene.wait("a plot of it", lambda: float(figures(job, "/api/history")["elapsed_seconds"][-1]) > float(went_on) + 2)
    rates = figures(job, "/api/history")["stages"][0]["rows_per_second"]
    assert max(rate or 0 for rate in rates) < 45, rates


@situation
def broker_down(scene: Scene) -> None:
    with socket.socket() as reserved:
        reserved.bind(("127.0.0.1", 0))
        brokers = f"127.0.0.1:{reserved.getsockname()[1]}"
        kafka = f'kafka = {{ brokers = "{brokers}", topic = "orders", timeout = "1s" }}'
        scene.append("clicks.csv", "k,t\na,1\n")
        # The first must look at the topic for its columns, and so cannot even be loaded.
        loading = scene.run(f'source.orders = {{ {kafka}, {TIMED} }}\nsink.out = {{ from = "orders", path = "first" }}', name="first.toml")
        running = scene.run(f"""
            source.clicks = {{ path = "clicks.csv", follow = true, {TIMED} }}
            sink.copy = {{ from = "clicks", {kafka} }}""", name="second.toml")
        for job in loading, running:
            page = scene.open(job.address)
            scene.wait("the outage", lambda: brokers in page.says("unavailable"))
            assert page.causes()[0] == "unavailable" and "bottleneck" not in page.causes()
            assert brokers in scene.status(job) and "\nweir_job_stuck 1\n" in fetch(job, "/metrics")
            scene.photograph(page, "-loading" if job is loading else "")
        assert page.texts(".node.error .name") == ["copy"]


# What is wrong with the drawing: edges behind boxes or off their ends, boxes that overlap, text that is cut.
FLAWS = """(() => {
    const flaws = [];
    const nodes = [...document.querySelectorAll(".node")];
    const boxes = nodes.map((node) => node.getBoundingClientRect());
    const origin = edges.getBoundingClientRect();
    const holds = (box, { x, y }, margin) =>
        x + origin.x > box.left - margin && x + origin.x < box.right + margin && y + origin.y > box.top - margin && y + origin.y < box.bottom + margin;
    for (const { dataset: { from, to }, firstChild: line } of edges.children) {
        const length = line.getTotalLength();
        if (!holds(boxes[from], line.getPointAtLength(0), 2) || !holds(boxes[to], line.getPointAtLength(length), 8)) flaws.push(`${from}-${to} is loose`);
        for (let at = 3; at < length; at += 12) {
            const point = line.getPointAtLength(at);
            if (boxes.some((box) => holds(box, point, 0))) flaws.push(`${from}-${to} is hidden`);
        }
    }
    boxes.forEach((one, index) => {
        if (boxes.slice(0, index).some((other) => one.left < other.right && other.left < one.right && one.top < other.bottom && other.top < one.bottom)) flaws.push(`${index} overlaps`);
        const name = nodes[index].firstChild;
        if (name.scrollWidth > name.clientWidth || one.left < 0 || one.right > innerWidth) flaws.push(`${index} is cut`);
    });
    if (document.documentElement.scrollWidth > innerWidth) flaws.push("the page is too wide");
    return [...new Set(flaws)];
})()"""


@situation
def thirty_stages(scene: Scene) -> None:
    scene.append("orders.csv", "id,shop,amount,t\n" + "".join(f"{row},{row % 7},{row * 3},{1000 + row}\n" for row in range(200)))
    scene.append("shops.csv", "shop,city\n" + "".join(f"{shop},{'東京' if shop % 2 else '大阪'}\n" for shop in range(7)))
    long_name = "revenue_of_each_shop_and_city_after_refunds_and_discounts_"
    job = scene.run(f"""
        CREATE TABLE "注文" (id bigint, shop bigint, amount bigint, t timestamptz)
          WITH (path = 'orders.csv', follow = true, time = 't', time_unit = 's', max_delay = '1s');
        CREATE TABLE shops (shop bigint, city text) WITH (path = 'shops.csv');
        CREATE VIEW placed AS SELECT id, shop, city, amount FROM "注文" JOIN shops USING (shop);
        CREATE MATERIALIZED VIEW "都市ごとの売上合計と注文件数の一覧表" WITH (path = 'not-for-the-page') AS
          SELECT city, sum(amount) AS total, count(*) AS "件数" FROM placed GROUP BY city;
        CREATE MATERIALIZED VIEW {long_name}high WITH (path = 'high') AS
          SELECT p.id, p.amount FROM placed p JOIN (SELECT shop, avg(amount) AS mean FROM "注文" GROUP BY shop) m USING (shop) WHERE amount > mean;
        CREATE MATERIALIZED VIEW {long_name}top WITH (path = 'top') AS
          SELECT shop, sum(amount) AS total FROM placed GROUP BY shop ORDER BY 2 DESC LIMIT 3;
        CREATE MATERIALIZED VIEW {long_name}next WITH (path = 'next') AS
          SELECT a.id, b.amount - a.amount AS rise FROM "注文" a JOIN "注文" b ON b.id = a.id + 1;
        CREATE MATERIALIZED VIEW stragglers WITH (path = 'late') AS SELECT * FROM "注文".late""", name="job.sql")
    page = scene.open(job.address)
    view = "[data-view=都市ごとの売上合計と注文件数の一覧表]"
    scene.wait("the view's rows", lambda: "東京" in page.text(f"{view} table"))
    stages = figures(job)["stages"]
    names = [stage["name"] for stage in stages]
    assert len(stages) >= 30, len(stages)
    assert "件数" in page.text(f"{view} th") and "GROUP BY city" in page.text(f"{view} pre")
    assert "not-for-the-page" not in page.text(view) and "JOIN shops USING (shop)" in page.text("[data-view=placed]")
    page.focus(f"{view} details:last-child summary")
    page.press("Enter")
    plan = page.texts(f"{view} pre")[1]
    assert "shops: source" in plan and "aggregate" in plan and "stragglers" not in plan, plan
    scene.photograph(page)

    for width in 1280, 390:
        scene.resize(page, width)
        assert page.evaluate(FLAWS) == [], (width, page.evaluate(FLAWS))
        assert page.texts(".node .name") == names and page.texts("#stages .link") == names
        drawn = page.evaluate("[...edges.children].map(({ dataset }) => [+dataset.from, +dataset.to])")
        assert sorted(drawn) == sorted([source, index] for index, stage in enumerate(stages) for source in stage["inputs"])

    def focused() -> int:
        return int(page.evaluate("document.activeElement.closest('.node')?.dataset.stage ?? -1"))

    page.focus("nav a:last-child")
    page.press("Tab")
    page.press("Home")
    first = focused()
    page.press("ArrowDown")
    assert first in stages[focused()]["inputs"]
    page.press("Home")
    visited = {focused()}
    for _ in stages:
        page.press("ArrowRight")
        visited.add(focused())
    assert visited == set(range(len(stages)))
    last = focused()
    page.press("Enter")
    assert page.text("#details-title") == names[last]
    page.press("Escape")
    before = page.text("#uptime")
    scene.wait("a refresh", lambda: page.text("#uptime") != before)
    assert focused() == last and not page.texts("#details")
    scene.wait("long enough for a silence", lambda: float(figures(job)["elapsed_seconds"]) > 7)
    assert page.causes() == ["caught_up"], page.text("#diagnoses")


@situation
def foreign_name(scene: Scene) -> None:
    job = start_fan_out(scene)
    page = scene.open(job.address.replace("127.0.0.1", FOREIGN_NAME))
    scene.wait("the key", lambda: "one key has about" in page.says("hot_key"))
    assert "only on loopback" in page.text("#unlock") and "crawler" not in page.evaluate("document.body.innerHTML")
    assert "crawler" in fetch(job, "/api/status")


@situation
def token(scene: Scene) -> None:
    secret = scene.environment["WEIR_HTTP_TOKEN"] = "0123456789abcdef0123456789abcdef"
    job = start_fan_out(scene)
    page = scene.open(job.address)
    scene.wait("the key", lambda: "one key has about" in page.says("hot_key"))
    for path in "/api/status", "/status", "/metrics", "/api/views", "/api/history", "/healthz":
        assert "crawler" not in fetch(job, path), path
    assert "crawler" in scene.status(job)
    scene.photograph(page)
    for typed, awaited in (secret[:-1], "That token is not this job's"), (secret, "key 'crawler-7'"):
        assert "crawler" not in page.text("body")
        page.focus("#token")
        page.type(typed)
        page.press("Enter")
        scene.wait(awaited, lambda: awaited in page.text("main"))
    scene.environment["WEIR_HTTP_TOKEN"] = secret[:-1]
    assert "refuses the token" in scene.status(job) and secret not in job.log.read_text()
