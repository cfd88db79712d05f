"""Draws the headline timings as SVG files."""

import math
from html import escape
from pathlib import Path

from .bench import Usage
from .race import median_of
from .report import number

WORKLOADS = ("Join", "Sliding window", "Sessions")
ENGINE_COLOURS = {"weir": "#0969da", "DuckDB": "#d4a72c", "Flink": "#8c959f"}
WIDTH, MARGIN, BARS_LEFT, BARS_WIDTH, LINE = 720, 16, 150, 490, 24


def text(x: float, y: float, content: str, style: str = "") -> str:
    return f'<text x="{x:.1f}" y="{y}" {style}>{escape(content)}</text>'


def bar(y: int, length: float, fill: str) -> str:
    return f'<rect x="{BARS_LEFT}" y="{y - 13}" width="{length:.1f}" height="17" fill="{fill}"/>'


def draw(path: Path, records: dict[str, dict[str, list[Usage]]], conditions: str) -> bool:
    """All bars share one linear scale. Says whether there was anything to draw."""
    groups = {
        workload: {name: median_of(runs).seconds for name, runs in records[workload].items()}
        for workload in WORKLOADS
        if workload in records
    }
    if not groups:
        return False
    longest = max(seconds for bars in groups.values() for seconds in bars.values())

    y = LINE + 4
    title = "Seconds for the whole process (shorter is better)"
    shapes = [text(MARGIN, y, title, 'font-size="16" font-weight="bold"')]
    for workload, bars in groups.items():
        y += LINE + 10
        shapes.append(text(MARGIN, y, workload, 'font-weight="bold"'))
        for name, seconds in bars.items():
            y += LINE
            length = max(1, BARS_WIDTH * seconds / longest)
            fill = "#0969da" if name.startswith("weir") else "#8c959f"
            shapes += [
                text(BARS_LEFT - 8, y, name, 'text-anchor="end"'),
                bar(y, length, fill),
                text(BARS_LEFT + length + 6, y, f"{number(seconds)} s"),
            ]
    save(path, shapes, y + LINE + 10, conditions)
    return True


def draw_nexmark(path: Path, records: dict[str, dict[str, list[Usage]]], conditions: str) -> bool:
    """A line for each query, with a dot for each engine on a logarithmic scale."""
    queries = {
        workload.split()[1]: {name: median_of(runs).seconds for name, runs in engines.items()}
        for workload, engines in records.items()
        if workload.startswith("Nexmark ")
    }
    times = [seconds for dots in queries.values() for seconds in dots.values()]
    if not times:
        return False
    low, high = math.floor(math.log10(min(times))), math.floor(math.log10(max(times))) + 1
    left, top, step = 60, 3 * LINE + 8, 18
    bottom = top + step * len(queries)

    def x_of(seconds: float) -> float:
        return left + (WIDTH - left - 2 * MARGIN) * (math.log10(seconds) - low) / (high - low)

    def dot(x: float, y: int, engine: str) -> str:
        return f'<circle cx="{x:.1f}" cy="{y - 4}" r="5" fill="{ENGINE_COLOURS[engine]}"/>'

    title = "Nexmark: seconds for each query (further left is better)"
    shapes = [text(MARGIN, LINE + 4, title, 'font-size="16" font-weight="bold"')]
    for index, engine in enumerate(dict.fromkeys(name for dots in queries.values() for name in dots)):
        x = left + 110 * index
        shapes += [dot(x, 2 * LINE + 6, engine), text(x + 10, 2 * LINE + 6, engine)]
    for tick in (n * 10.0**power for power in range(low, high + 1) for n in (1, 3)):
        if tick <= 10.0**high:
            shapes.append(f'<path d="M{x_of(tick):.1f} {top - step}V{bottom - 8}" stroke="#d0d7de"/>')
            shapes.append(text(x_of(tick), bottom + 6, f"{tick:g} s", 'text-anchor="middle"'))
    for index, (query, dots) in enumerate(queries.items()):
        y = top + step * index
        shapes.append(text(left - 12, y, query, 'text-anchor="end"'))
        shapes.append(f'<path d="M{left} {y - 4}H{x_of(max(dots.values())):.1f}" stroke="#eaeef2"/>')
        shapes += [dot(x_of(seconds), y, engine) for engine, seconds in reversed(dots.items())]
    save(path, shapes, bottom + LINE + 10, conditions)
    return True


def save(path: Path, shapes: list[str], y: int, conditions: str) -> None:
    """`y` is the line for the conditions, below all the shapes."""
    opening = (
        f'<svg xmlns="http://www.w3.org/2000/svg" width="{WIDTH}" height="{y + MARGIN}" '
        f'viewBox="0 0 {WIDTH} {y + MARGIN}" font-family="sans-serif" font-size="13">'
    )
    background = '<rect width="100%" height="100%" fill="#fff"/>'
    footer = text(MARGIN, y, conditions, 'font-size="11" fill="#57606a"')
    path.parent.mkdir(parents=True, exist_ok=True)
    path.write_text("\n".join([opening, background, *shapes, footer, "</svg>\n"]))
