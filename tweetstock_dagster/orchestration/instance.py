"""The lake's own Dagster instance, and the runs whose processes have died."""

import logging
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from pathlib import Path

import dagster as dg
from filelock import Timeout
from sqlalchemy.exc import DatabaseError
from yaml import YAMLError

from tweetstock_dagster.errors import UserError
from tweetstock_dagster.lake import dagster_home
from tweetstock_dagster.lake.store import Lake

# The code location's name in `workspace.yaml`.
LOCATION = "tweetstock"
_UNFINISHED = [
    dg.DagsterRunStatus.NOT_STARTED,
    dg.DagsterRunStatus.STARTING,
    dg.DagsterRunStatus.STARTED,
    dg.DagsterRunStatus.CANCELING,
]


@contextmanager
def open_instance(lake: Lake) -> Iterator[dg.DagsterInstance]:
    try:
        with _load(lake) as instance:
            yield instance
    except DatabaseError:
        if paths := dagster_home.damaged(lake.root):
            raise UserError(
                f"{paths[0]} is damaged. It holds only Dagster's history of runs. Restore it "
                "from a backup, or let `tweetstock verify --repair` set it aside."
            ) from None
        raise


def _load(lake: Lake) -> dg.DagsterInstance:
    home = lake.root / dagster_home.DAGSTER_HOME
    # Two processes must not both create its databases.
    with lake.lock("instance"):
        dagster_home.prepare(lake.root)
        for path in dagster_home.unopenable(lake.root):
            dagster_home.set_aside(lake.root, path)
            logging.getLogger(__name__).warning(
                "%s was damaged, and is now in the lake's damaged/. Dagster's history starts "
                "again. The lake's data is not affected.",
                path,
            )
        try:
            return dg.DagsterInstance.from_config(str(home))
        except (dg.DagsterInvalidConfigError, YAMLError, UnicodeError) as error:
            raise UserError(
                f"Fix {home / 'dagster.yaml'}, or delete it to get the defaults back. {error}"
            ) from None


@contextmanager
def showing_life(lake: Lake, run_id: str) -> Iterator[None]:
    """Holds a lock while a run works, beside a mark that only a kill or a power cut leaves."""
    mark = _mark(lake, run_id)
    try:
        with lake.lock(f"run-{run_id}"):
            mark.touch()
            try:
                yield
            finally:
                mark.unlink(missing_ok=True)
    finally:
        mark.with_suffix("").unlink(missing_ok=True)


def fail_dead_runs(lake: Lake, instance: dg.DagsterInstance) -> None:
    """Closes the runs of killed processes, which would hold their places in the queue for ever."""
    for run in instance.get_runs(dg.RunsFilter(statuses=_UNFINISHED)):
        mark = _mark(lake, run.run_id)
        if not mark.exists():
            continue
        lock = lake.lock(f"run-{run.run_id}")
        if lock.is_locked:  # The caller is that run, and could take its own lock again.
            continue
        with suppress(Timeout), lock.acquire(timeout=0):
            if mark.exists():
                instance.report_run_failed(run, "Its process ended before it did.")
                mark.unlink()


def _mark(lake: Lake, run_id: str) -> Path:
    return lake.root / "locks" / f"run-{run_id}.started"
