"""Run every benchmark, each in a process of its own."""

import subprocess
import sys
from pathlib import Path

for script in sorted(Path(__file__).parent.glob("*.py")):
    if script.stem not in ("common", "run_all"):
        print(f"\n{script.name}", flush=True)
        subprocess.run([sys.executable, script], check=True)
