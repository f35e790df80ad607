"""The lake's own Dagster instance."""

import os
import sqlite3
from collections import defaultdict
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager, suppress
from pathlib import Path
from typing import Any

import dagster as dg
from filelock import Timeout
from sqlalchemy import Connection, Dialect, Engine, event

from tweetstock_dagster.lake.store import DAGSTER_HOME, Lake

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
    with ExitStack() as stack:
        stack.enter_context(_reusing_sqlite_work())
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
        with suppress(Timeout), lake.lock(group_lock or f"run-{run_id}").acquire(timeout=0):
            run = instance.get_run_by_id(run_id)
            if run and not run.is_finished and (group_lock or _mark(lake, run_id).exists()):
                instance.report_run_failed(run, "Its process ended before it did.")
                _mark(lake, run_id).unlink(missing_ok=True)


def _mark(lake: Lake, run_id: str) -> Path:
    return lake.root / "locks" / f"run-{run_id}.started"


@contextmanager
def _reusing_sqlite_work() -> Iterator[None]:
    """Dagster makes new engines for each event, which connect, compile and sync to disk anew."""
    idle: dict[str, list[sqlite3.Connection]] = defaultdict(list)
    dialects: dict[str, Dialect] = {}
    statements: dict[Any, Any] = {}

    class Reused(sqlite3.Connection):
        path: str

        def close(self) -> None:
            idle[self.path].append(self)

    def connect(dialect: Dialect, _: object, arguments: list[Any], options: Any) -> object:
        if dialect.name != "sqlite":
            return None
        with suppress(IndexError):
            return idle[arguments[0]].pop()
        connection = Reused(*arguments, **{**options, "check_same_thread": False})
        connection.path = arguments[0]
        connection.execute("PRAGMA synchronous = NORMAL")
        return connection

    def share_statements(connection: Connection) -> None:
        if connection.dialect.name == "sqlite":
            # A compiled statement is cached under its dialect, of which each engine has its own.
            connection.dialect = dialects.setdefault("sqlite", connection.dialect)
            connection.execution_options(compiled_cache=statements)

    event.listen(Engine, "do_connect", connect)
    event.listen(Engine, "engine_connect", share_statements)
    try:
        yield
    finally:
        event.remove(Engine, "do_connect", connect)
        event.remove(Engine, "engine_connect", share_statements)
        for connections in idle.values():
            for connection in connections:
                sqlite3.Connection.close(connection)
