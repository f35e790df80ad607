"""The lake's own Dagster instance."""

import os
import sqlite3
from collections.abc import Iterator
from contextlib import ExitStack, closing, contextmanager, suppress

import dagster as dg
from filelock import Timeout

from tweetstock_dagster.lake.store import DAGSTER_HOME, Lake
from tweetstock_dagster.orchestration.assets import STAGE_TAG

_UNFINISHED = [
    dg.DagsterRunStatus.NOT_STARTED,
    dg.DagsterRunStatus.STARTING,
    dg.DagsterRunStatus.STARTED,
]


@contextmanager
def open_instance(lake: Lake) -> Iterator[dg.DagsterInstance]:
    home = lake.root / DAGSTER_HOME
    home.mkdir(exist_ok=True)
    os.environ["DAGSTER_HOME"] = str(home)
    with ExitStack() as stack:
        with lake.lock("instance"):
            instance = stack.enter_context(dg.DagsterInstance.get())
        # SQLite folds its log into the file whenever the last connection closes, and Dagster
        # reconnects for each event. An idle connection puts that off.
        for path in (*home.glob("history/runs.db"), *home.glob("history/runs/index.db")):
            stack.enter_context(closing(sqlite3.connect(path))).execute("PRAGMA schema_version")
        yield instance


def fail_dead_runs(lake: Lake, instance: dg.DagsterInstance) -> None:
    """Closes the runs of killed commands, which would hold their places in the queue for ever."""
    unfinished = dg.RunsFilter(statuses=_UNFINISHED)
    for stage in {
        record.dagster_run.tags.get(STAGE_TAG) for record in instance.get_run_records(unfinished)
    } - {None}:
        # A live run holds its stage's lock.
        with suppress(Timeout), lake.lock(f"stage-{stage}").acquire(timeout=0):
            for record in instance.get_run_records(
                dg.RunsFilter(statuses=_UNFINISHED, tags={STAGE_TAG: str(stage)})
            ):
                instance.report_run_failed(record.dagster_run, "Its process ended before it did.")
