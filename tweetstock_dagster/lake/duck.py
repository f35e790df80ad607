"""DuckDB over the lake's current files."""

import glob
from collections.abc import Iterable, Iterator, Mapping, Sequence
from contextlib import contextmanager
from datetime import date
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Any

import duckdb
import polars as pl

from tweetstock_dagster.errors import Damaged, UserError
from tweetstock_dagster.lake.contract import TIME_COLUMNS
from tweetstock_dagster.lake.registry import contracts
from tweetstock_dagster.lake.sql_models import Query
from tweetstock_dagster.lake.store import Lake

# From a day to before another, with None for no limit.
type Days = tuple[date | None, date | None]

_TIME_TYPES = ("DATE", "TIMESTAMP WITH TIME ZONE")
# Delta has signed integers and microseconds only, and DuckDB's sums are 128 bits wide.
_STORED_AS: dict[pl.DataType, pl.DataType] = {
    **{wide(): pl.Int64() for wide in (pl.UInt8, pl.UInt16, pl.UInt32, pl.UInt64, pl.Int128)},
    pl.Decimal(38, 0): pl.Int64(),
    pl.Null(): pl.String(),
}


def configure(connection: duckdb.DuckDBPyConnection) -> None:
    """Times in UTC, and no progress bar. A notebook that cannot draw one refuses the setting."""
    connection.execute("SET TimeZone = 'UTC'")
    if connection.sql("SELECT current_setting('enable_progress_bar')").fetchall() == [(True,)]:
        connection.execute("SET enable_progress_bar = false")


def literal(text: object) -> str:
    """A string for the statements that take no parameters: views and comments."""
    return str(duckdb.ConstantExpression(str(text)))


def create_view(connection: duckdb.DuckDBPyConnection, lake: Lake, table: str) -> None:
    """A view over the table's current files, which needs no extension.

    That of a damaged table gives an error, and never a part of the answer.
    """
    view = f"CREATE OR REPLACE VIEW {identifier(table)} AS"
    try:
        connection.execute(f"{view} {_rows(connection, lake, table)}")
    except (Damaged, duckdb.InvalidInputException, duckdb.IOException) as error:
        advice = "" if isinstance(error, Damaged) else ". Use `tweetstock verify --repair`."
        known = contracts()[table].empty() if table in contracts() else pl.DataFrame({table: []})
        refusal = f"error({literal(f'{error}{advice}')})"
        # A filter on a column of nulls would be known to match nothing, and raise no error.
        connection.execute(f"{view} {_one_row(connection, known, refusal)} WHERE {refusal}")


def _rows(connection: duckdb.DuckDBPyConnection, lake: Lake, table: str) -> str:
    if files := lake.files(table):
        return _of_files(files)
    return f"{_one_row(connection, lake.read(table), 'NULL')} LIMIT 0"


def _of_files(files: Iterable[Path]) -> str:
    paths = ", ".join(literal(glob.escape(str(path))) for path in files)
    return f"SELECT * FROM read_parquet([{paths}], hive_partitioning = false)"


def _one_row(connection: duckdb.DuckDBPyConnection, like: pl.DataFrame, value: str) -> str:
    empty = connection.from_arrow(like.to_arrow())
    columns = zip(empty.columns, empty.types, strict=True)
    return "SELECT " + ", ".join(f"{value}::{kind} AS {identifier(name)}" for name, kind in columns)


def identifier(name: str) -> str:
    return '"' + name.replace('"', '""') + '"'


def run_model(lake: Lake, model: Query, cuts: Mapping[str, Days] | None = None) -> pl.DataFrame:
    """The model's rows, in types that Delta stores. `cuts` limit it, and what it reads, in time."""
    cuts = cuts or {}
    with connect(lake, model.reads) as connection:
        for table in cuts.keys() & model.reads:
            _within(connection.sql(f"FROM {rename(connection, table)}"), cuts[table]).create_view(
                table
            )
        return _storable(_select(connection, model, cuts.get(model.name, (None, None))), model)


def run_tests(
    lake: Lake,
    model: Query,
    rows: pl.DataFrame,
    tests: Iterable[Query],
    kept_before: date | None,
    spans: Sequence[Path],
) -> dict[str, pl.DataFrame]:
    """The rows that each test finds wrong, among the stored ones that stay, `spans` and `rows`."""
    failures = {}
    for test in tests:
        with connect(lake, set(test.reads) - {model.name}) as connection:
            table = connection.from_arrow(rows)
            if spans:
                table = connection.sql(_of_files(spans)).union(table)
            if kept_before:
                stored = connection.sql(_rows(connection, lake, model.name))
                table = _within(stored, (None, kept_before)).union(table)
            table.create_view(model.name)
            if len(wrong := _select(connection, test)):
                failures[test.name] = wrong
    return failures


def _within(rows: duckdb.DuckDBPyRelation, days: Days) -> duckdb.DuckDBPyRelation:
    """A table with no time stays whole."""
    first, end = days
    types = dict(zip(rows.columns, rows.types, strict=True))
    times = (name for name in TIME_COLUMNS if str(types.get(name)) in _TIME_TYPES)
    if time := next(times, None):
        if first:
            rows = rows.filter(f"{time} >= {literal(first)}")
        if end:
            rows = rows.filter(f"{time} < {literal(end)}")
    return rows


def rename(connection: duckdb.DuckDBPyConnection, table: str) -> str:
    """Frees a view's name for a part of its rows, and returns its new one, quoted."""
    whole = identifier(f"all of {table}")
    connection.execute(f"ALTER VIEW {identifier(table)} RENAME TO {whole}")
    return whole


@contextmanager
def connect(lake: Lake, tables: Iterable[str]) -> Iterator[duckdb.DuckDBPyConnection]:
    """A database in memory, with a view of each of the tables."""
    with TemporaryDirectory() as spill, duckdb.connect(config={"temp_directory": spill}) as duck:
        configure(duck)
        for table in tables:
            create_view(duck, lake, table)
        yield duck


def _select(
    connection: duckdb.DuckDBPyConnection, query: Query, days: Days = (None, None)
) -> pl.DataFrame:
    try:
        kinds = [statement.type for statement in connection.extract_statements(query.sql)]
        if kinds != [duckdb.StatementType.SELECT]:
            raise UserError(f"{query.path} must hold exactly one SELECT.")
        rows = connection.sql(query.sql)
        for name, kind in zip(rows.columns, rows.types, strict=True):
            if kind.id == "interval":
                raise UserError(f"{query.path}: Delta cannot store {name} as an interval. Cast it.")
        return _within(rows, days).pl()
    except duckdb.CatalogException as error:
        hint = "Name tables with {{ ref('model') }} or {{ source('table') }}."
        raise UserError(f"{query.path} failed. {hint} {error}") from None
    except (duckdb.Error, pl.exceptions.PolarsError) as error:
        raise UserError(f"{query.path} failed. {error}") from None


def _storable(frame: pl.DataFrame, model: Query) -> pl.DataFrame:
    if absent := set(model.contract.key) - set(frame.columns):
        raise UserError(f"{model.path} has no column {', '.join(sorted(absent))} for its key.")
    return frame.cast({name: _stored(model, name, dtype) for name, dtype in frame.schema.items()})


def _stored(model: Query, name: str, dtype: Any) -> pl.DataType:
    if isinstance(dtype, pl.Duration | pl.Time | pl.Categorical | pl.Enum):
        raise UserError(f"{model.path}: Delta cannot store {name} as {dtype}. Cast it.")
    if isinstance(dtype, pl.List | pl.Array):
        return pl.List(_stored(model, name, dtype.inner))
    if isinstance(dtype, pl.Struct):
        return pl.Struct({each.name: _stored(model, name, each.dtype) for each in dtype.fields})
    if isinstance(dtype, pl.Datetime):
        return pl.Datetime("us", dtype.time_zone)
    return _STORED_AS.get(dtype, dtype)
