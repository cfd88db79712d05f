"""Measures weir beside DuckDB, Flink and a bare loop, checks every result, and compares with the goals."""

import argparse
import sys
from pathlib import Path

from . import chart, report
from .bench import ROOT, Bench, Failure, say
from .report import Figure
from .suites import LONG_SUITES, STANDARD_SUITES

SUITES = STANDARD_SUITES | LONG_SUITES


def parse_arguments() -> argparse.Namespace:
    parser = argparse.ArgumentParser(prog="./dev bench", description=__doc__)
    parser.add_argument(
        "suites",
        nargs="*",
        metavar="SUITE",
        default=list(STANDARD_SUITES),
        help=f"by default {', '.join(STANDARD_SUITES)}; on request {', '.join(LONG_SUITES)}",
    )
    parser.add_argument("--runs", type=int, default=3, help="runs to take the median of (3)")
    parser.add_argument("--scale", type=float, default=1.0, help="shrinks the inputs, as in 0.01")
    parser.add_argument("--no-flink", action="store_true", help="skips Flink, which takes minutes")
    parser.add_argument("--json", type=Path, default=ROOT / "build/bench/results.json")
    parser.add_argument("--charts", type=Path, default=ROOT / "build/bench", metavar="FOLDER")
    arguments = parser.parse_args()
    for name in arguments.suites:
        if name not in SUITES:
            parser.error(f"no suite '{name}'; there are {', '.join(SUITES)}")
    if arguments.runs < 1:
        parser.error("--runs must be at least 1")
    if not 0 < arguments.scale <= 1:
        parser.error("--scale must be above 0 and at most 1")
    return arguments


def main() -> int:
    arguments = parse_arguments()
    bench = Bench(runs=arguments.runs, scale=arguments.scale, wants_flink=not arguments.no_flink)
    figures: list[Figure] = []
    failures: dict[str, str] = {}
    for name in arguments.suites:
        say(f"== {name}")
        try:
            for figure in SUITES[name](bench):
                figures.append(figure)
        except Failure as failure:
            failures[name] = str(failure)
            say(f"{name} failed: {failure}")

    print(f"\n{report.conditions(bench)}\n\n{report.table(figures)}\n")
    report.save(arguments.json, bench, figures, failures)
    say(f"saved {arguments.json}")
    for file, draw in (("performance.svg", chart.draw), ("nexmark.svg", chart.draw_nexmark)):
        if draw(arguments.charts / file, bench.records, report.conditions(bench)):
            say(f"saved {arguments.charts / file}")
    if failures:
        say(f"failed: {', '.join(failures)}")
    return 1 if failures else 0


if __name__ == "__main__":
    try:
        sys.exit(main())
    except KeyboardInterrupt:
        sys.exit(130)
