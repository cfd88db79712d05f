"""The example in examples/pipeline, with few kills; `./dev pipeline` makes twenty."""

import subprocess
import sys

from broker import ROOT

EXAMPLE = ROOT / "examples/pipeline/run.py"
sys.exit(subprocess.run([sys.executable, "-B", str(EXAMPLE), sys.argv[1], "--kills", "3"]).returncode)
