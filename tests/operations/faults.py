"""Kills ingests and runs at random moments, fills the disk, and checks that nothing is harmed.

Usage: python -m tests.operations.faults [KILLS]
"""

import os
import random
import shutil
import signal
import subprocess
import sys
import tempfile
import time
from contextlib import contextmanager
from pathlib import Path

import polars as pl

from tests.support import FEATURE_TABLES, assert_same_tables
from tweetstock_dagster.lake.store import Lake
from tweetstock_dagster.sources import synthetic

TWEETSTOCK = [sys.executable, "-m", "tweetstock_dagster"]
TABLES = (*FEATURE_TABLES, "rejected_rows")


class Scenario:
    """Two overlapping exports, each ingested and then run, with the lake after each command."""

    def __init__(self, folder):
        self.folder = folder
        sample = synthetic.market(tickers=3, sessions=100, noise=True)
        for name, (start, end) in {"old": (0, 0.7), "new": (0.5, 1)}.items():
            share = (pl.row_index() / pl.len()).is_between(start, end)
            part = synthetic.Market(sample.posts.filter(share), sample.prices.filter(share))
            synthetic.write_files(part, folder / name)
            with (folder / name / "synthetic_posts.jsonl").open("a") as file:
                file.write('{"text": "cut sho\n')
        run = ["run", "--until", "features"]
        self.commands = [["ingest", folder / "old"], run, ["ingest", folder / "new"], run]
        self.seconds = []
        for step in range(len(self.commands)):
            started, lake = time.monotonic(), self.lake_before(step, folder / f"after-{step}")
            self.finish(step, lake)
            self.seconds.append(time.monotonic() - started)

    def lake_before(self, step, path):
        shutil.rmtree(path, ignore_errors=True)
        return shutil.copytree(self.folder / f"after-{step - 1}", path) if step else path

    def start(self, step, lake):
        command = [*TWEETSTOCK, *self.commands[step], "--lake", lake]
        return subprocess.Popen(
            command, stdout=subprocess.DEVNULL, stderr=subprocess.PIPE, text=True
        )

    def finish(self, step, lake):
        process = self.start(step, lake)
        errors = process.communicate()[1]
        assert process.returncode == 0, errors

    def recover(self, step, lake):
        """Repeats the command and goes on to the next run, then compares with the undisturbed."""
        for later in range(step, (step | 1) + 1):
            self.finish(later, lake)
        assert_same_tables(Lake.open(lake), Lake.open(self.folder / f"after-{step | 1}"), TABLES)

    def kill(self, rng):
        """Returns the step that was killed. A command that ends first is started again."""
        step = rng.choices(range(len(self.commands)), [1, 2, 1, 2])[0]
        while True:
            lake = self.lake_before(step, self.folder / "killed")
            process = self.start(step, lake)
            time.sleep(rng.uniform(0.2, 1) * self.seconds[step])
            process.kill()
            process.communicate()
            if process.returncode == -signal.SIGKILL:
                self.recover(step, lake)
                return step
            self.seconds[step] *= 0.8  # It may have been timed on a busier machine.

    def fill_disk(self, disk, spare_bytes):
        """Runs on a nearly full disk, and returns what the command said."""
        lake, ballast = self.lake_before(3, disk / "lake"), disk / "ballast"
        ballast.write_bytes(bytes(shutil.disk_usage(disk).free - spare_bytes))
        process = self.start(3, lake)
        errors = process.communicate()[1]
        assert process.returncode == 1, errors
        ballast.unlink()
        self.recover(3, lake)
        return errors


@contextmanager
def small_disk(path):
    """A 48 MB file system, or None without the right to mount one."""
    path.mkdir()
    mount = ["mount", "-t", "tmpfs", "-o", "size=48m", "tmpfs", path]
    if os.geteuid() or subprocess.run(mount, capture_output=True).returncode:
        yield None
        return
    try:
        yield path
    finally:
        subprocess.run(["umount", path], check=True)


def main(kills):
    with tempfile.TemporaryDirectory() as name:
        scenario, rng = Scenario(Path(name)), random.Random(0)
        for number in range(1, kills + 1):
            print(
                f"{number}: killed {scenario.commands[scenario.kill(rng)][0]}, recovered",
                flush=True,
            )
        with small_disk(Path(name) / "disk") as disk:
            print(
                scenario.fill_disk(disk, 2**20) + "recovered" if disk else "A full disk needs root."
            )


if __name__ == "__main__":
    main(int(sys.argv[1]) if sys.argv[1:] else 50)
