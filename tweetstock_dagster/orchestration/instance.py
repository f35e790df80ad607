"""The lake's own Dagster instance."""

import os
import sqlite3
from collections import defaultdict
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager, suppress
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


def fail_dead_runs(lake: Lake, instance: dg.DagsterInstance) -> None:
    """Closes the runs of killed commands, which would hold their places in the queue for ever."""
    for record in instance.get_run_records(dg.RunsFilter(statuses=_UNFINISHED)):
        if name := record.dagster_run.tags.get(LOCK_TAG):
            with suppress(Timeout), lake.lock(name).acquire(timeout=0):
                run = instance.get_run_by_id(record.dagster_run.run_id)
                if run and not run.is_finished:
                    instance.report_run_failed(run, "Its process ended before it did.")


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
