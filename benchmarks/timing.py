"""Times a command with its peak memory, and prints tables."""

import os
import subprocess
import sys
import time
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass
from pathlib import Path
from tempfile import TemporaryFile

TWEETSTOCK = (sys.executable, "-m", "tweetstock_dagster")


@dataclass(frozen=True)
class Cost:
    seconds: float
    gigabytes: float
    errors: str = ""

    def __add__(self, other: "Cost") -> "Cost":
        """The cost of one after the other."""
        peak = max(self.gigabytes, other.gigabytes)
        return Cost(self.seconds + other.seconds, peak, self.errors + other.errors)

    def __str__(self) -> str:
        return f"{self.seconds:.1f} s, {self.gigabytes:.2f} GB"


def measure(*command: str | Path, env: Mapping[str, str] | None = None) -> Cost:
    with TemporaryFile("w+") as log:
        started = time.perf_counter()
        process = subprocess.Popen(
            command, stdout=subprocess.DEVNULL, stderr=log, env={**os.environ, **(env or {})}
        )
        _, status, usage = os.wait4(process.pid, 0)
        seconds, process.returncode = time.perf_counter() - started, status
        log.seek(0)
        errors = log.read()
    if status:
        sys.exit(f"{command} failed:\n{errors}")
    return Cost(seconds, usage.ru_maxrss / 1e6, errors)


def fastest(*command: str | Path, repeats: int = 3) -> float:
    return min(measure(*command).seconds for _ in range(repeats))


def print_markdown(header: Sequence[str], rows: Iterable[Sequence[object]]) -> None:
    for row in (header, ["---"] * len(header), *rows):
        print(f"| {' | '.join(map(str, row))} |")
    print(flush=True)
