"""Worker processes give the same results, and never outlive their parent."""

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
from tweetstock_dagster.sources.options import Options
from tweetstock_dagster.workers import Pool


@pytest.fixture
def pool():
    handler = signal.signal(signal.SIGINT, signal.default_int_handler)
    yield (pool := Pool(1))
    signal.signal(signal.SIGINT, handler)
    pool.stop()


def test_a_worker_is_kept_until_it_is_stopped(pool):
    worker = pool.call(os.getpid)
    assert worker == pool.call(os.getpid) != os.getpid()
    pool.stop()
    with pytest.raises(ProcessLookupError):
        os.kill(worker, 0)


def test_a_killed_worker_gets_a_sentence_and_a_successor(pool):
    with pytest.raises(UserError, match="killed"):
        pool.call(signal.raise_signal, signal.SIGKILL)
    assert pool.call(int, "7") == 7


def test_after_an_interrupt_a_call_gets_its_own_answer(pool):
    with pytest.raises(KeyboardInterrupt):
        pool.call(eval, f"__import__('os').kill({os.getpid()}, 2), __import__('time').sleep(60)")
    assert pool.call(int, "7") == 7


def test_a_workers_error_is_raised_here_and_its_printing_does_no_harm(pool):
    assert pool.call(os.write, 1, b"noise") == 5
    with pytest.raises(ValueError, match="invalid literal"):
        pool.call(int, "x")
    assert pool.call(int, "7") == 7


def test_a_killed_command_leaves_no_worker_holding_its_output():
    script = """import os, signal
from tweetstock_dagster.sources.options import Options
from tweetstock_dagster.workers import LIBRARIES
LIBRARIES.call(os.getpid)
signal.raise_signal(signal.SIGKILL)"""
    done = subprocess.run([sys.executable, "-c", script], capture_output=True, timeout=120)
    assert done.returncode == -signal.SIGKILL


def test_workers_read_files_as_the_command_itself_does(lake, tmp_path, monkeypatch):
    folders = [SAMPLES / "posts", SAMPLES / "prices"]
    here = ingest.ingest(lake, folders)
    monkeypatch.setattr(tasks, "TASK_BYTES", 1)
    there = ingest.ingest(other := Lake.open(tmp_path / "other"), folders)
    assert there == here
    assert len(posts(lake)) > 0
    assert_frame_equal(posts(other), posts(lake))
    assert_frame_equal(bars(other), bars(lake))


@pytest.mark.parametrize("change", [lambda path: path.write_text(""), lambda path: path.unlink()])
def test_a_file_counts_as_it_was_when_it_was_hashed(lake, monkeypatch, change):
    path = write(lake, "posts.jsonl", V1.read_bytes())
    call = tasks.PARSERS.call

    def after_a_change(*arguments):
        change(path)
        return call(*arguments)

    monkeypatch.setattr(tasks, "TASK_BYTES", 1)
    monkeypatch.setattr(tasks.PARSERS, "call", after_a_change)
    assert not ingest.ingest(lake, [path, SAMPLES / "prices/nasdaq.csv"], Options("A")).failed
    assert not path.exists() or not path.read_text()
    assert len(posts(lake)) == len(expected_posts())
