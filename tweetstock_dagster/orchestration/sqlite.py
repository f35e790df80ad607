"""A SQLAlchemy dialect that keeps its work from one engine to the next.

Dagster makes three engines for each event. Each would connect, read the schema, compile its
statements and sync to disk anew, which is most of what an event costs.
"""

import sqlite3
from collections import defaultdict
from collections.abc import Callable, Iterator
from contextlib import contextmanager, suppress
from typing import Any, ClassVar, Self

from sqlalchemy import Connection, Engine
from sqlalchemy.dialects import registry
from sqlalchemy.dialects.sqlite.pysqlite import SQLiteDialect_pysqlite


class _Connection(sqlite3.Connection):
    path: str


class SharedDialect(SQLiteDialect_pysqlite):
    """Every engine gets the one instance, because a statement is cached under its dialect."""

    supports_statement_cache = True
    idle: ClassVar[dict[str, list[_Connection]]] = defaultdict(list)
    schemas: ClassVar[dict[tuple[object, ...], Any]] = {}
    _statements: ClassVar[dict[Any, Any]] = {}
    _instance: ClassVar[Any] = None

    def __new__(cls, **options: Any) -> Self:
        if cls._instance is None:
            instance = super().__new__(cls)
            SQLiteDialect_pysqlite.__init__(instance, **options)
            cls._instance = instance
        return cls._instance

    def __init__(self, dbapi: Any, compiler_linting: Any) -> None:
        """Done once, in `__new__`."""

    @classmethod
    def engine_created(cls, engine: Engine) -> None:
        engine.update_execution_options(compiled_cache=cls._statements)

    def initialize(self, connection: Connection) -> None:
        if self.default_schema_name is None:
            super().initialize(connection)

    def connect(self, path: str, **options: Any) -> Any:
        with suppress(IndexError):
            return self.idle[path].pop()
        connection = _Connection(path, **{**options, "check_same_thread": False})
        connection.path = path
        connection.execute("PRAGMA synchronous = NORMAL")
        return connection

    def do_close(self, dbapi_connection: Any) -> None:
        self.idle[dbapi_connection.path].append(dbapi_connection)

    def has_table(self, connection: Connection, *table: Any, **options: Any) -> Any:
        return self._remembered(super().has_table, connection, table, options)

    def get_columns(self, connection: Connection, *table: Any, **options: Any) -> Any:
        return self._remembered(super().get_columns, connection, table, options)

    def _remembered(
        self, ask: Callable[..., Any], connection: Connection, table: tuple[Any, ...], options: Any
    ) -> Any:
        """A table that is absent is asked for again, since Dagster may be about to create it."""
        key = (ask.__name__, connection.engine.url.database, *table)
        if not self.schemas.get(key):
            self.schemas[key] = ask(connection, *table, **options)
        return self.schemas[key]


@contextmanager
def sharing_work() -> Iterator[None]:
    """Makes it the dialect of the SQLite engines that are created meanwhile."""
    registry.register("sqlite", __name__, SharedDialect.__name__)
    try:
        yield
    finally:
        registry.register("sqlite", SQLiteDialect_pysqlite.__module__, "dialect")
        SharedDialect.schemas.clear()
        while SharedDialect.idle:
            for connection in SharedDialect.idle.popitem()[1]:
                connection.close()
