"""A user's own signals, read for the study that the lake's get."""

import re
from collections.abc import Iterator

import polars as pl

from tweetstock_dagster.errors import UserError
from tweetstock_dagster.evaluation import TOO_LITTLE, own_rows, plausibility
from tweetstock_dagster.lake.columns import KEY
from tweetstock_dagster.lake.store import Lake
from tweetstock_dagster.sources.formats.numbers import is_missing, parse_numbers

# What pandas, R and our reader call a saved index of row numbers.
_ROW_NUMBERS = re.compile(r"column_1|Unnamed: 0|index|level_0|__index_level_\d+__")
_INFINITE = r"(?i)^[+-]?inf(inity)?$"


def parse(
    table: pl.DataFrame, date_order: str | None, decimal: str | None
) -> tuple[pl.DataFrame, dict[str, pl.Series], list[str]]:
    """The rows' keys, each signal's values by its name, and the columns that are no signals."""
    keys = own_rows.keys(table, date_order)
    for row in (~keys.select(pl.struct(KEY).is_first_distinct()).to_series()).arg_true().head(1):
        raise UserError(
            f"Row {row + 1} is for {keys['ticker'][row]} on {keys['session'][row]} again. Give one "
            "row for each ticker and session, such as the mean of what was known by then."
        )
    used = {own_rows.named(table, headers) for headers in own_rows.HEADERS.values()}
    signals, others = {}, []
    for column in table:
        if column.name in used:
            continue
        values = None if _ROW_NUMBERS.fullmatch(column.name) else _numbers(column, decimal)
        if values is None:
            others.append(column.name)
        else:
            signals[column.name] = values.set(
                ~(values.abs() <= own_rows.LARGEST).fill_null(False), None
            )
    if not signals:
        found = f" {', '.join(others)}: no numbers." if others else ""
        raise UserError(f"The table has no signal.{found} Add a column of numbers.")
    return keys, signals, others


def _numbers(column: pl.Series, decimal: str | None) -> pl.Series | None:
    """None for a column of text, dates or the like. A stray word among numbers is refused."""
    if column.dtype.is_numeric() or column.dtype == pl.Boolean:
        return column.alias("value").cast(pl.Float64)
    if column.dtype != pl.String:
        return None
    cells = own_rows.as_text(column)
    is_blank = pl.select(is_missing(pl.lit(cells))).to_series() | cells.str.contains(_INFINITE)
    text = cells.str.to_lowercase().replace(own_rows.FLAGS).set(is_blank, None)
    values = parse_numbers(text.str.strip_suffix("%"), decimal)
    if values.count() * 2 <= text.count():
        return None
    is_sound = values.is_not_null() | is_blank
    own_rows.require(is_sound, cells, column.name, "a number, or leave it empty")
    return values.zip_with(~text.str.ends_with("%").fill_null(False), values / 100)


def left_out(keys: pl.DataFrame, bars: pl.DataFrame, sessions: pl.Series) -> Iterator[str]:
    """Why the rows that have no bar have none: a sentence for each cause."""
    cause = (
        pl.when(~pl.col("ticker").is_in(bars["ticker"].unique().implode()))
        .then(pl.lit("the lake has no prices for their tickers"))
        .when(
            pl.col("session").is_between(bars["session"].min(), bars["session"].max()),
            ~pl.col("session").is_in(sessions.implode()),
        )
        .then(pl.lit("the exchange was closed on their days (date them by the next session)"))
        .otherwise(pl.lit("the lake has no bar for their sessions"))
    )
    lost = keys.join(bars, KEY, "anti", maintain_order="left").with_columns(cause=cause)
    for (why,), rows in lost.group_by("cause", maintain_order=True):
        example = f"such as {rows['ticker'][0]} on {rows['session'][0]}"
        yield f"Left out {len(rows):,} of {len(keys):,} rows, {example}: {why}."


def with_caveats(tests: pl.DataFrame, lake: Lake) -> pl.DataFrame:
    """Says beside a test that it looks like a leak, or why it has no verdict."""
    too_few = pl.format(
        "It varies in {} sessions that have an outcome, and a verdict needs at least {}. Across "
        "tickers, a value that all of them share does not count.",
        pl.col("sessions").max().over("signal"),
        lake.settings.evaluation.min_sessions,
    )
    caveat = (
        pl.when((pl.col("verdict") == TOO_LITTLE).all().over("signal"))
        .then(too_few)
        .when(plausibility.signal_leaks(lake.synthetic))
        .then(pl.lit(plausibility.LEAK))
    )
    return tests.with_columns(caveat=caveat)
