"""What a user's signals and forecasts share: a ticker and a session in each row."""

from collections.abc import Sequence

import polars as pl

from tweetstock_dagster.errors import UserError
from tweetstock_dagster.lake.columns import BEFORE_OPEN
from tweetstock_dagster.sources.formats.exports import plain
from tweetstock_dagster.sources.formats.tickers import in_cells
from tweetstock_dagster.sources.formats.times import as_written, parse_dates

HEADERS = {
    "ticker": ("ticker", "symbol", "asset"),
    "session": ("session", "date", "day", "datetime", "timestamp", "time"),
}
# A larger number overflows when it is squared and summed. NumPy's `nan_to_num` makes them.
LARGEST = 1e100
FLAGS = {"true": "1", "false": "0"}


def named(table: pl.DataFrame, headers: Sequence[str]) -> str | None:
    """The table's column with the first of the headers that it has, in any case or spacing."""
    present = {plain(name): name for name in reversed(table.columns)}
    return next((present[header] for header in headers if header in present), None)


def as_text(column: pl.Series) -> pl.Series:
    if column.dtype.is_nested() or column.dtype in (pl.Object, pl.Binary, pl.Duration):
        raise UserError(f"The column {column.name} holds {column.dtype}. Give it plain values.")
    # Polars reads a name such as `^x$` as a pattern of names.
    return column.alias("text").cast(pl.String).str.strip_chars()


def keys(table: pl.DataFrame, date_order: str | None) -> pl.DataFrame:
    """Each row's `ticker` and `session`, and the session as it was `written`."""
    if table.is_empty():
        raise UserError("The table has no rows. It needs one for each ticker and session.")
    text = {}
    for field, headers in HEADERS.items():
        if (name := named(table, headers)) is None:
            raise UserError(
                f"The table has no {field} column. It needs a row for each ticker and session, "
                f"and has the columns {', '.join(table.columns)}."
            )
        text[field] = as_text(table[name])
    written = text["session"].drop_nulls().unique()
    days = parse_dates(written, date_order)
    rows = pl.DataFrame(
        {
            "ticker": in_cells(text["ticker"]),
            "session": text["session"].replace_strict(written, days, return_dtype=pl.Date),
            "written": text["session"],
        }
    )
    require(rows["ticker"].is_not_null(), text["ticker"], "ticker", "a symbol such as AAPL")
    require(rows["session"].is_not_null(), text["session"], "session", "a date such as 2024-03-15")
    return rows


def require(is_sound: pl.Series, cells: pl.Series, field: str, wanted: str) -> None:
    """Raises for the first row that is not sound."""
    for row in (~is_sound.fill_null(False)).arg_true().head(1):
        raise UserError(f"Row {row + 1} has {cells[row] or ''!r} as its {field}. Write {wanted}.")


def refuse_late(
    rows: pl.DataFrame, sessions: pl.DataFrame, zone: str, moment: str, date_order: str | None
) -> None:
    """A row that is stamped with a time after its session's moment would be looking ahead.

    A time with no zone is the exchange's. Midnight is how programs write a bare date.
    """
    dates = rows.select("session", "written").unique(maintain_order=True)
    local = pl.col("local")
    there = local.dt.replace_time_zone(zone, ambiguous="latest", non_existent="null")
    stated = (local - pl.duration(seconds=pl.col("offset"))).dt.replace_time_zone("UTC")
    limit = pl.col("closes_at") if moment == "close" else pl.col("opens_at") - BEFORE_OPEN
    late = (
        dates.hstack(as_written(dates["written"], date_order))
        .join(sessions, "session", maintain_order="left")
        .filter(
            local != local.dt.date(), pl.coalesce(stated, there.dt.convert_time_zone("UTC")) > limit
        )
    )
    if len(late):
        when = "close" if moment == "close" else "open, less five minutes"
        raise UserError(
            f"{late['written'][0]!r} is after that session's {when}, when its row is taken as "
            "known. Date each row by the first session at whose moment it was known."
        )
