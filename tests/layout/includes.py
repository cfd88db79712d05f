"""Includes point down the layers, and no folders include each other, however indirectly."""

import graphlib
import re
import unittest
from pathlib import Path, PurePosixPath

ROOT = Path(__file__).resolve().parents[2]
LAYERS = ["serialization", "state", "actors", "runtime"]
INCLUDE = re.compile(r'^\s*#\s*include\s*(?:<weir/([^>]+)>|"([^"]+)")', re.MULTILINE)


def faults(sources: dict[str, str]) -> list[str]:
    """`sources` has the text of each file by its path from the root."""
    found = []
    examples: dict[str, dict[str, str]] = {}
    for path, text in sorted(sources.items()):
        folder = PurePosixPath(path).parent
        for header, quoted in INCLUDE.findall(text):
            if quoted:
                found.append(f'{path} includes "{quoted}"; write <weir/LAYER/...>')
                continue
            if header.startswith("schemas/"):  # Generated, and includes nothing of ours.
                continue
            target = PurePosixPath(header if "/" in header else f"runtime/{header}").parent
            if target.parts[0] not in LAYERS[: LAYERS.index(folder.parts[0]) + 1]:
                found.append(f"{path} includes {header}, which is above its layer")
            elif target != folder:
                examples.setdefault(str(folder), {})[str(target)] = f"{path} includes {header}"
    try:
        graphlib.TopologicalSorter(examples).prepare()
    except graphlib.CycleError as error:
        cycle = error.args[1]
        steps = [examples[user][used] for used, user in zip(cycle, cycle[1:])]
        found.append("a cycle: " + "; ".join(sorted(steps)))
    return found


class Includes(unittest.TestCase):
    def test_the_source_has_no_cycle_and_no_upward_include(self) -> None:
        paths = [path for layer in LAYERS for path in (ROOT / layer).rglob("*.[ch]pp")]
        self.assertGreater(len(paths), 100)
        found = faults({path.relative_to(ROOT).as_posix(): path.read_text() for path in paths})
        self.assertFalse(found, "\n" + "\n".join(found))

    def test_an_upward_include_is_found(self) -> None:
        self.assertEqual(
            faults({"state/a/x.cpp": "#include <weir/actors/b/y.hpp>"}),
            ["state/a/x.cpp includes actors/b/y.hpp, which is above its layer"],
        )

    def test_a_cycle_through_three_folders_is_found(self) -> None:
        sources = {
            "state/a/x.cpp": "#include <weir/state/b/y.hpp>",
            "state/b/y.cpp": "#include <weir/state/c/z.hpp>",
        }
        self.assertEqual(faults(sources), [])
        sources["state/c/z.cpp"] = "#include <weir/state/a/x.hpp>"
        self.assertEqual([fault.count("includes") for fault in faults(sources)], [3])


if __name__ == "__main__":
    unittest.main()
