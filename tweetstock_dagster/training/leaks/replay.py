"""Builds a SQL model again, from the lake as it was at an earlier time."""

import re
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from datetime import datetime
from pathlib import Path

import duckdb
import polars as pl

from tweetstock_dagster.errors import UserError
from tweetstock_dagster.lake import duck, spare, warehouse
from tweetstock_dagster.lake.duck import identifier
from tweetstock_dagster.lake.location import EXPERIMENTS
from tweetstock_dagster.lake.sql_models import Query, lineage, load_queries
from tweetstock_dagster.lake.store import Lake
from tweetstock_dagster.training.leaks import known

_KEPT_BY_THE_LAKE = ("tables", "staged", spare.FOLDER, EXPERIMENTS, warehouse.NAME)


class Replay:
    """Builds `models` in order from `sources`, which it cuts, and gives the rows of `table`."""

    def __init__(self, lake: Lake, table: str) -> None:
        self._lake, self._table = lake, table
        self._sessions = lake.read("sessions").sort("session")
        queries = load_queries(lake.root)
        self.models: list[Query] = []
        needed = {table}
        for model in reversed(lineage(queries, table)):
            _refuse_uncut_files(lake, model)
            is_as_shipped = all(query.is_shipped for query in lineage(queries, model.name))
            # A model that reads no table brings the user's own data in.
            is_source = not model.reads or (is_as_shipped and model.name in known.CUT_WHOLE)
            if model.name in needed and not is_source:
                self.models.insert(0, model)
                needed |= set(model.reads)
        self.sources = needed - {model.name for model in self.models}
        self._own_data = {query.name for query in queries if not query.reads}

    def rows(
        self, columns: Sequence[str], at: datetime | None, in_one_order: bool = False
    ) -> pl.DataFrame:
        """With no time, from all the data. `in_one_order` is slower, and rounds alike each time."""
        query = f"SELECT {', '.join(map(identifier, columns))} FROM {identifier(self._table)}"
        with self._connect(at) as connection:
            try:
                # As views, so that only what the columns rest on is computed.
                for model in self.models:
                    connection.sql(model.sql).create_view(model.name)
                if in_one_order:
                    connection.execute("SET threads = 1")
                    # DuckDB otherwise adds a window up in a tree, which moves with the other rows.
                    if _has_short_windows(connection, query):
                        connection.execute("SET debug_window_mode = 'separate'")
                return connection.sql(query).pl()
            except (duckdb.Error, pl.exceptions.PolarsError) as error:
                raise UserError(
                    f"The leak check could not build {self._table} from earlier data. {error}"
                ) from None

    def holes(self) -> Iterator[pl.Series]:
        """For each column of a source that the user's SQL names, the sessions with a null in it."""
        sql = " ".join(model.sql for model in self.models if not model.is_shipped)
        words = set(re.findall(r"\w+", sql.lower()))
        for rows in map(self._lake.scan, sorted(self.sources)):
            schema = rows.collect_schema()
            if schema.get("session") == pl.Date:
                for column in (name for name in schema if name.lower() in words):
                    nulls = rows.filter(pl.col(column).is_null())
                    yield nulls.select("session").unique().collect().to_series()

    @contextmanager
    def _connect(self, at: datetime | None) -> Iterator[duckdb.DuckDBPyConnection]:
        with duck.connect(self._lake, self.sources) as connection:
            for table in self.sources:
                view = identifier(table)
                columns = connection.table(view).columns
                if at is None or (table in self._own_data and "session" not in columns):
                    continue
                cut = known.as_of(
                    table, duck.rename(connection, table), columns, self._sessions, at
                )
                connection.execute(f"CREATE VIEW {view} AS {cut}")
            yield connection


def _refuse_uncut_files(lake: Lake, model: Query) -> None:
    """A file is read whole at any time, so a leak from it would pass."""
    kept = [lake.root.resolve() / name for name in _KEPT_BY_THE_LAKE]
    for file, *_ in model.files():
        if any(map(Path(file).resolve().is_relative_to, kept)):
            raise UserError(
                f"{model.path} reads the lake's own file {file}, so it cannot be checked for the "
                "future. Name the table with {{ ref('model') }} or {{ source('table') }}."
            )
        if model.reads:
            raise UserError(
                f"{model.path} reads {file} beside other tables, so it cannot be checked for the "
                "future. Read the file in a model of its own, and name that with "
                "{{ ref('model') }}."
            )


def _has_short_windows(connection: duckdb.DuckDBPyConnection, query: str) -> bool:
    """Whether adding up each row's window anew takes less than the square of the table."""
    ((_, plan),) = connection.execute(f"EXPLAIN (FORMAT json) {query}").fetchall()
    return all(
        "PARTITION BY" in window or ("PRECEDING" in window and "UNBOUNDED" not in window)
        for window in re.findall(r" OVER \(.*", plan)
    )
