"""The lake's own Dagster instance."""

import os
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager, suppress
from pathlib import Path

import dagster as dg
from filelock import Timeout

from tweetstock_dagster.lake.dagster_home import DAGSTER_HOME
from tweetstock_dagster.lake.store import Lake
from tweetstock_dagster.orchestration.sqlite import sharing_work

# On the runs that `runner.run` starts: the lock that the run's process holds while it lives.
LOCK_TAG = "tweetstock/lock"
_UNFINISHED = [
    dg.DagsterRunStatus.NOT_STARTED,
    dg.DagsterRunStatus.STARTING,
    dg.DagsterRunStatus.STARTED,
    dg.DagsterRunStatus.CANCELING,
]


@contextmanager
def open_instance(lake: Lake) -> Iterator[dg.DagsterInstance]:
    home = lake.root / DAGSTER_HOME
    home.mkdir(exist_ok=True)
    os.environ["DAGSTER_HOME"] = str(home)
    with sharing_work(), ExitStack() as stack:
        # Two processes must not both create its databases.
        with lake.lock("instance"):
            instance = stack.enter_context(dg.DagsterInstance.get())
        yield instance


@contextmanager
def showing_life(lake: Lake, run_id: str) -> Iterator[None]:
    """Holds a lock while a run works, beside a mark that only a kill or a power cut leaves."""
    mark = _mark(lake, run_id)
    with lake.lock(f"run-{run_id}"):
        mark.touch()
        try:
            yield
        finally:
            mark.unlink()
    (lake.root / "locks" / f"run-{run_id}").unlink(missing_ok=True)


def fail_dead_runs(lake: Lake, instance: dg.DagsterInstance) -> None:
    """Closes the runs of killed processes, which would hold their places in the queue for ever."""
    for record in instance.get_run_records(dg.RunsFilter(statuses=_UNFINISHED)):
        run_id, group_lock = record.dagster_run.run_id, record.dagster_run.tags.get(LOCK_TAG)
        if not (group_lock or _mark(lake, run_id).exists()):
            continue
        lock = lake.lock(group_lock or f"run-{run_id}")
        if lock.is_locked:  # The caller is that run, and could take its own lock again.
            continue
        with suppress(Timeout), lock.acquire(timeout=0):
            run = instance.get_run_by_id(run_id)
            if run and not run.is_finished and (group_lock or _mark(lake, run_id).exists()):
                instance.report_run_failed(run, "Its process ended before it did.")
                _mark(lake, run_id).unlink(missing_ok=True)


def _mark(lake: Lake, run_id: str) -> Path:
    return lake.root / "locks" / f"run-{run_id}.started"
