"""The example of a view of pgbench, with the tables of direct.sql."""

import os
import sys
from pathlib import Path

EXAMPLE = Path(__file__).resolve().parents[2] / "examples/pgbench/run.py"
os.execv(sys.executable, [sys.executable, "-B", "-u", str(EXAMPLE), sys.argv[1], "direct"])
