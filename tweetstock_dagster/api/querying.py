"""SQL over the warehouse."""

from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from typing import TYPE_CHECKING

from tweetstock_dagster.errors import UserError

if TYPE_CHECKING:
    import polars as pl
    from duckdb import DuckDBPyConnection

    from tweetstock_dagster.lake.store import Lake


@contextmanager
def connect(lake: Lake) -> Iterator[DuckDBPyConnection]:
    """A read-only connection to the tables as they are now, with times in UTC."""
    import duckdb

    from tweetstock_dagster.lake.duck import configure, literal
    from tweetstock_dagster.lake.warehouse import publish

    # Connecting by path would share any connection that the program holds to an older warehouse.
    with duckdb.connect() as connection:
        connection.execute(f"ATTACH {literal(publish(lake))} AS warehouse (READ_ONLY)")
        connection.execute("USE warehouse")
        configure(connection)
        yield connection


def as_frame(
    connection: DuckDBPyConnection, query: str, parameters: Sequence[object]
) -> pl.DataFrame:
    """The rows of the last statement, with intervals as durations and sums as plain integers."""
    import polars as pl

    from tweetstock_dagster.lake.duck import identifier

    rows = connection.sql(query, params=parameters or None)
    if rows is None:
        return pl.DataFrame()
    kinds = [kind.id for kind in rows.types]
    casts = {"interval": "epoch_us({})", "hugeint": "{}::BIGINT"}
    if casts.keys() & kinds:
        columns = (
            f"{casts.get(kind, '{}').format(f'#{place}')} AS {identifier(name)}"
            for place, (name, kind) in enumerate(zip(rows.columns, kinds, strict=True), 1)
        )
        rows = rows.project(", ".join(columns))
    try:
        frame = rows.pl()
    except pl.exceptions.ComputeError as error:
        cause = str(error).partition(". Hint")[0]
        raise UserError(f"Polars cannot hold a column: {cause}. Cast it in the query.") from None
    spans = [name for name, kind in zip(frame.columns, kinds, strict=True) if kind == "interval"]
    return frame.cast(dict.fromkeys(spans, pl.Duration("us")))


@contextmanager
def explained() -> Iterator[None]:
    """Raises a mistake in a query as a `UserError`."""
    import duckdb

    try:
        yield
    except duckdb.Error as error:
        hint = ""
        if "read-only" in str(error):
            hint = " Keep your own tables in a file of your own: ATTACH 'mine.duckdb' (READ_WRITE)."
        raise UserError(f"{error}{hint}") from None
