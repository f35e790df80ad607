"""A command's worker processes give the same results, and never outlive it."""

import os
import signal
import subprocess
import sys

import pytest
from polars.testing import assert_frame_equal

from tests.files.support import SAMPLES, V1, bars, expected_posts, posts, write
from tweetstock_dagster.errors import UserError
from tweetstock_dagster.lake.store import Lake
from tweetstock_dagster.sources.ledger import ingest, tasks
from tweetstock_dagster.workers import in_worker, worker_processes


def test_work_goes_to_a_worker_only_while_there_is_one():
    with worker_processes(1):
        worker = in_worker(os.getpid)
    assert worker != in_worker(os.getpid) == os.getpid()
    with pytest.raises(ProcessLookupError):
        os.kill(worker, 0)


def test_a_killed_worker_gets_a_sentence():
    with worker_processes(1), pytest.raises(UserError, match="killed"):
        in_worker(signal.raise_signal, signal.SIGKILL)


def test_a_workers_error_is_raised_here_and_its_printing_does_no_harm():
    with worker_processes(1):
        assert in_worker(os.write, 1, b"noise") == 5
        with pytest.raises(ValueError, match="invalid literal"):
            in_worker(int, "x")
        assert in_worker(int, "7") == 7


def test_a_killed_command_leaves_no_worker_holding_its_output():
    script = """import os, signal
from tweetstock_dagster.workers import in_worker, worker_processes
with worker_processes(1):
    in_worker(os.getpid)
    signal.raise_signal(signal.SIGKILL)"""
    done = subprocess.run([sys.executable, "-c", script], capture_output=True, timeout=120)
    assert done.returncode == -signal.SIGKILL


def test_workers_read_files_as_the_command_itself_does(lake, tmp_path, monkeypatch):
    folders = [SAMPLES / "posts", SAMPLES / "prices"]
    here = ingest.ingest(lake, folders)
    monkeypatch.setattr(tasks, "TASK_BYTES", 1)
    with worker_processes(2):
        there = ingest.ingest(other := Lake.open(tmp_path / "other"), folders)
    assert there == here
    assert len(posts(lake)) > 0
    assert_frame_equal(posts(other), posts(lake))
    assert_frame_equal(bars(other), bars(lake))


@pytest.mark.parametrize("change", [lambda path: path.write_text(""), lambda path: path.unlink()])
def test_a_file_counts_as_it_was_when_it_was_hashed(lake, monkeypatch, change):
    path = write(lake, "posts.jsonl", V1.read_bytes())

    def after_a_change(*arguments):
        change(path)
        return in_worker(*arguments)

    monkeypatch.setattr(tasks, "TASK_BYTES", 1)
    monkeypatch.setattr(tasks, "in_worker", after_a_change)
    assert not ingest.ingest(lake, [path]).failed
    assert len(posts(lake)) == len(expected_posts())
