"""A table's rows as price bars."""

from datetime import date, timedelta

import polars as pl

from tweetstock_dagster.errors import UserError
from tweetstock_dagster.lake.columns import LEVELS
from tweetstock_dagster.market.prices import impossible
from tweetstock_dagster.sources.formats import numbers, tickers
from tweetstock_dagster.sources.formats.reading import Reading
from tweetstock_dagster.sources.formats.times import parse_dates
from tweetstock_dagster.sources.ledger.staging import Rows

_PRICES = (*LEVELS, "adj_close")
_DECIMALS = (*_PRICES, "adj_divisor")


def read_bars(reading: Reading, default_ticker: str | None) -> Rows:
    """`default_ticker` serves a table with no ticker column."""
    cells = reading.select(**{name: _best(reading, name) for name in (*_DECIMALS, "volume")})
    rows = with_ticker_and_session(_as_numbers(cells, reading), reading, default_ticker)
    if reading.format.signed:
        rows = rows.with_columns(pl.col(LEVELS).abs(), pl.col("volume").replace(-99, None))
    close, adjusted = pl.col("close"), pl.col("adj_close")
    rows = rows.with_columns(adj_close=pl.coalesce(adjusted, close / pl.col("adj_divisor")))
    has_close, has_adjusted = (name.count().over("ticker") > 0 for name in (close, adjusted))
    is_adjusted = ~has_close | (~has_adjusted & reading.format.adjusted)
    rows = rows.with_columns(
        close=pl.when(has_close).then(close).otherwise(adjusted),
        adj_close=pl.when(is_adjusted & has_close).then(close).otherwise(adjusted),
        close_adjusted=is_adjusted,
        raw_range=~has_close,
    )
    rows, rejected = reading.set_aside(
        rows, pl.coalesce(unplaced(), _unusable(has_adjusted), impossible())
    )
    if len(rejected):  # Impossible bars go on as well, so that the quality checks count them.
        counted = rejected.filter(pl.col("reason") == impossible())
        rows = pl.concat([rows, counted.select(rows.columns)])
    return {"prices": rows, "rejected": rejected}


def with_ticker_and_session(
    rows: pl.DataFrame, reading: Reading, default_ticker: str | None
) -> pl.DataFrame:
    """Also adds `stamp`, the time as it is written."""
    cell = reading.value("ticker")
    if "ticker" not in reading.fields and "Name" in reading.table.columns:
        # It serves where it holds symbols, as in Kaggle's S&P 500 file.
        cell = pl.col("Name").str.extract(r"^[A-Z]{1,5}([.-][A-Z])?$", 0)
    cells = reading.select(ticker=cell)["ticker"]
    if cells.count():
        default_ticker = reading.options.ticker
    elif default_ticker is None:
        raise UserError("Neither a column nor the file's name gives its ticker. Use --ticker.")
    stamps = reading.stamps()
    return rows.with_columns(
        ticker=tickers.in_cells(cells.fill_null(default_ticker or "")),
        session=parse_dates(stamps, reading.options.date_order or reading.format.date_order),
        stamp=stamps,
    )


def _best(reading: Reading, field: str) -> pl.Expr:
    """Never a mix of columns, which could differ in basis."""
    return next(iter(reading.cells(field)), reading.value(field))


def _as_numbers(cells: pl.DataFrame, reading: Reading) -> pl.DataFrame:
    """Adds `garbled`: whether a cell holds something that is neither a number nor a blank."""
    types = {**dict.fromkeys(_DECIMALS, pl.Float64), "volume": pl.Int64}
    plain = cells.cast(types, strict=False)  # type: ignore[arg-type]
    decimal, usual = (
        reading.options.decimal,
        None if "semicolon" in reading.table.container else "point",
    )
    if (decimal or usual) == "point" and plain.null_count().equals(cells.null_count()):
        finite = pl.when(pl.col(_DECIMALS).is_finite()).then(pl.col(_DECIMALS))
        return plain.with_columns(finite, garbled=False)
    decimal = decimal or numbers.decimal_mark(pl.concat([cells[name] for name in _PRICES]), usual)
    parsed = {name: numbers.number(pl.col(name), decimal) for name in _DECIMALS}
    parsed["volume"] = numbers.count(pl.col("volume"))
    garbled = (
        value.is_null() & ~numbers.is_missing(pl.col(name)) for name, value in parsed.items()
    )
    return cells.with_columns(**parsed, garbled=pl.any_horizontal(garbled))


def unplaced() -> pl.Expr:
    """Why a row has no ticker and session; null when it has."""
    session = pl.col("session")
    return (
        pl.when(session.is_null())
        .then(pl.lit("the date is missing or unreadable"))
        .when((session < date(1800, 1, 1)) | (session == date(1970, 1, 1)))
        .then(pl.lit("the date is a placeholder"))
        .when(session > date.today() + timedelta(days=1))
        .then(pl.lit("the date is in the future"))
        .when(pl.col("ticker").is_null())
        .then(pl.lit("the ticker is missing or is not a symbol"))
    )


def _unusable(has_adjusted: pl.Expr) -> pl.Expr:
    return (
        pl.when("garbled")
        .then(pl.lit("a number is unreadable"))
        .when(pl.col("close").is_null())
        .then(pl.lit("no close"))
        .when(pl.col("adj_close").is_null() & has_adjusted)
        .then(pl.lit("no adjusted close, where other rows have one"))
    )
