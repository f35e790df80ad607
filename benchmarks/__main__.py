"""Runs every benchmark, each in a process of its own: `make bench`."""

import subprocess
import sys

SPEED = ("pipeline", "history", "daily", "width", "ingest", "archive", "lstm", "explorer")
ACCURACY = ("sentiment", "attribution", "vectors", "models", "verdicts", "signals")

for name in (*SPEED, *ACCURACY):
    print(f"## {name}\n", flush=True)
    subprocess.run([sys.executable, "-m", f"benchmarks.{name}"], check=True)
