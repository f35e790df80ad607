"""Times a command with its peak memory, and prints tables."""

import os
import subprocess
import sys
import time
from collections.abc import Iterable, Mapping, Sequence
from concurrent.futures import ThreadPoolExecutor
from contextlib import suppress
from dataclasses import dataclass
from pathlib import Path
from tempfile import TemporaryFile

import psutil

TWEETSTOCK = (sys.executable, "-m", "tweetstock_dagster")


@dataclass(frozen=True)
class Cost:
    seconds: float
    gigabytes: float

    def __add__(self, other: Cost) -> Cost:
        """The cost of one after the other."""
        return Cost(self.seconds + other.seconds, max(self.gigabytes, other.gigabytes))

    def __str__(self) -> str:
        return f"{self.seconds:.1f} s, {self.gigabytes:.2f} GB"


def measure(
    *command: str | Path, env: Mapping[str, str] | None = None, cluster: Sequence[int] = ()
) -> Cost:
    """Memory is the peak of the command, its workers and the `cluster`'s process ids together."""
    with TemporaryFile("w+") as log, ThreadPoolExecutor(1) as watcher:
        started = time.perf_counter()
        process = psutil.Popen(
            command, stdout=subprocess.DEVNULL, stderr=log, env={**os.environ, **(env or {})}
        )
        sampled = watcher.submit(_peak_bytes, process, *map(psutil.Process, cluster))
        _, status, usage = os.wait4(process.pid, 0)
        seconds = time.perf_counter() - started
        if status:
            log.seek(0)
            sys.exit(f"{command} failed:\n{log.read()}")
    return Cost(seconds, max(usage.ru_maxrss * 1024, sampled.result()) / 1e9)


def _peak_bytes(process: psutil.Process, *others: psutil.Process) -> int:
    peak = 0
    while process.is_running():
        with suppress(psutil.NoSuchProcess):
            every = [one for parent in (process, *others) for one in (parent, *parent.children())]
            peak = max(peak, sum(one.memory_info().rss for one in every))
        time.sleep(0.1)
    return peak


def fastest(*command: str | Path, repeats: int = 3) -> float:
    return min(measure(*command).seconds for _ in range(repeats))


def print_markdown(header: Sequence[str], rows: Iterable[Sequence[object]]) -> None:
    for row in (header, ["---"] * len(header), *rows):
        print(f"| {' | '.join(map(str, row))} |")
    print(flush=True)
