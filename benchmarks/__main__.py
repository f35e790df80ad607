"""Runs every benchmark, each in a process of its own: `make bench`."""

import subprocess
import sys

for name in ("pipeline", "history", "ingest", "sentiment", "lstm", "models", "verdicts", "signals"):
    print(f"## {name}\n", flush=True)
    subprocess.run([sys.executable, "-m", f"benchmarks.{name}"], check=True)
