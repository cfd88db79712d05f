"""A suite is a function that yields figures, and raises Failure at a wrong result."""

from collections.abc import Callable, Iterator

from ..bench import Bench
from ..report import Figure
from . import (
    budget,
    cliffs,
    cluster,
    contention,
    footprint,
    full,
    latency,
    nexmark,
    overheads,
    page_cache,
    peers,
    postgres,
    postgres_source,
    topology,
)

Suite = Callable[[Bench], Iterator[Figure]]

STANDARD_SUITES: dict[str, Suite] = {
    "nexmark": nexmark.measure,
    "join": peers.join,
    "window": peers.window,
    "session": peers.session,
    "jsonl": overheads.json_lines,
    "typed": overheads.typed_api,
    "checkpoints": overheads.checkpoints,
    "http": overheads.watching,
    "postgres": postgres.measure,
    "postgres_source": postgres_source.measure,
    "cluster": cluster.throughput,
    "failover": cluster.failover,
    "backpressure": cluster.backpressure,
    "topology": topology.measure,
    "contention": contention.measure,
    "idle": footprint.idle,
    "small": footprint.small_job,
}

LONG_SUITES: dict[str, Suite] = {
    "cliffs": cliffs.measure,
    "budget": budget.measure,
    "full": full.measure,
    "page_cache": page_cache.measure,
    "takeover": cluster.takeover,
    "latency": latency.measure,
}
