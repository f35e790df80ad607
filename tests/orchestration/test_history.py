"""A lake grows with its data alone, with no daemon."""

import os
import sqlite3
from contextlib import closing

import pytest

from tests.orchestration import faults
from tests.orchestration.test_truth import ingest_post
from tweetstock_dagster.engine import cleanup
from tweetstock_dagster.errors import UserError
from tweetstock_dagster.lake import dagster_history
from tweetstock_dagster.orchestration import runner


def events(lake):
    with closing(sqlite3.connect(lake.root / "dagster/history/runs/index.db")) as index:
        return index.execute("SELECT count(*) FROM event_logs").fetchone()[0]


@pytest.mark.slow
def test_old_runs_go_and_every_status_stays(staged, ui, monkeypatch):
    monkeypatch.setattr(cleanup, "_SPARE_RUNS", 0)
    lake = staged.configure({"operations": {"keep_runs": 1}})
    runner.run(lake, stages=["clean_tweets"])
    with faults.computing("prices", faults.error), pytest.raises(UserError):
        runner.run(lake, stages=["prices"])
    sizes = []
    for _ in range(4):
        ingest_post(lake)
        runner.run(lake, stages=["raw_tweets"])
        sizes.append((len(ui.instance.get_runs()), events(lake)))
    assert sizes[-1] == sizes[-2]

    assert dagster_history.trim(lake.root, 1) == 1
    assert len(dagster_history.logs(lake.root)) == 1
    shown = ui.look("raw_tweets", "clean_tweets", "prices")
    assert shown["prices"].having("FAILED") == set("ABC")
    assert len(shown["raw_tweets"].having("FRESH")) == 3
    assert set(shown["raw_tweets"].checks.values()) <= {"SUCCEEDED", "FAILED"}
    assert shown["clean_tweets"].having("FRESH") >= {"2021-03-01"}
    assert shown["clean_tweets"].having("STALE") >= {"2021-04-01"}


def test_a_command_cleans_up_once_in_each_grace_period(staged):
    left = staged.folder("ingested_files").path / "part-killed.snappy.parquet"
    left.touch()
    os.utime(left, (0, 0))
    runner.run(staged, stages=["prices"])
    assert left.exists()
    os.utime(staged.root / "state/cleaned", (0, 0))
    runner.run(staged, stages=["prices"])
    assert not left.exists()
