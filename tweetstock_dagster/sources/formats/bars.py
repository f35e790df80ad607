"""A table's rows as price bars."""

from collections.abc import Mapping
from datetime import date, timedelta

import polars as pl

from tweetstock_dagster.lake.columns import LEVELS
from tweetstock_dagster.market.prices import impossible
from tweetstock_dagster.sources.formats import guesses, numbers, tickers
from tweetstock_dagster.sources.formats.reading import Reading
from tweetstock_dagster.sources.formats.times import parse_dates
from tweetstock_dagster.sources.ledger.staging import Rows

_PRICES = (*LEVELS, "adj_close")
_DECIMALS = (*_PRICES, "adj_divisor")


def read_bars(reading: Reading, default_tickers: Mapping[str, str | None]) -> Rows:
    """Each file's default ticker serves if it has no ticker column."""
    cells = reading.select(**{name: _best(reading, name) for name in (*_DECIMALS, "volume")})
    rows = with_ticker_and_session(_as_numbers(cells, reading), reading, default_tickers)
    if reading.format.signed:
        rows = rows.with_columns(pl.col(LEVELS).abs(), pl.col("volume").replace(-99, None))
    close, adjusted = pl.col("close"), pl.col("adj_close")
    rows = rows.with_columns(adj_close=pl.coalesce(adjusted, close / pl.col("adj_divisor")))
    has_close, has_adjusted = (c.count().over("file_id", "ticker") > 0 for c in (close, adjusted))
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
    rows: pl.DataFrame, reading: Reading, default_tickers: Mapping[str, str | None]
) -> pl.DataFrame:
    """Also adds `stamp`, the time as it is written."""
    cell = reading.value("ticker")
    if "ticker" not in reading.fields and "Name" in reading.table.columns:
        # It serves where it holds symbols, as in Kaggle's S&P 500 file.
        cell = pl.col("Name").str.extract(r"^[A-Z]{1,5}([.-][A-Z])?$", 0)
    cells = reading.select(ticker=cell)
    if guesses.agreed(cells, pl.count("ticker") > 0):
        names = cells["ticker"].fill_null(reading.options.ticker or "")
    elif nameless := [file for file, ticker in default_tickers.items() if ticker is None]:
        reason = "Neither a column nor the file's name gives its ticker. Use --ticker."
        raise guesses.Refused(dict.fromkeys(nameless, reason))
    else:
        names = reading.files.replace_strict(default_tickers, return_dtype=pl.String)
    if tickers.has_words(names):
        guesses.one_by_one(reading.table.files)
    stamps, order = reading.stamps(), reading.options.date_order or reading.format.date_order
    return rows.with_columns(
        ticker=tickers.in_cells(names),
        session=parse_dates(stamps, order, reading.files),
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
    is_cast = pl.all_horizontal(plain[name].is_null() == cells[name].is_null() for name in types)
    if (decimal or usual) == "point" and guesses.agreed(
        cells.with_columns(ok=is_cast), pl.all("ok")
    ):
        finite = pl.when(pl.col(_DECIMALS).is_finite()).then(pl.col(_DECIMALS))
        return plain.with_columns(finite, garbled=False)
    if not decimal:
        prices = cells.unpivot(_PRICES, index="file_id")
        decimal = numbers.decimal_mark(prices["value"], usual, prices["file_id"])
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
