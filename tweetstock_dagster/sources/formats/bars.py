"""A table's rows as daily price bars."""

import re
from dataclasses import replace
from datetime import date, timedelta
from functools import lru_cache

import polars as pl

from tweetstock_dagster.errors import UserError
from tweetstock_dagster.lake.columns import KEY, LEVELS
from tweetstock_dagster.market.prices import impossible
from tweetstock_dagster.market.symbols import canonical
from tweetstock_dagster.sources.files.table import FAULT, Table
from tweetstock_dagster.sources.formats import numbers
from tweetstock_dagster.sources.formats.reading import Reading
from tweetstock_dagster.sources.formats.times import parse_dates
from tweetstock_dagster.sources.ledger.staging import Rows

_PRICES = (*LEVELS, "adj_close")
_PAIR = re.compile(r"\('([^']*)', '([^']*)'\)")
_SUFFIXES = re.compile(r"(?i)(\.(csv|tsv|txt|jsonl?|ndjson|xlsx?|parquet|pq|gz|zstd?|xz|bz2))+$")
_SYMBOL = re.compile(
    r"\^?([A-Z0-9][A-Z0-9&]{,9}([.=-][A-Z]{1,3}){,2}|[a-z]{1,5}([.=-][a-z]{1,3})?|[A-Z][a-z]{,3})"
)
_NOT_TICKERS = re.compile(
    r"(?i)[\d-]*|\d+[dwy]|all|bars?|bulk|close|copy|daily|data|eod|excel|export|file|final|"
    r"historical|history|input|multi|new|ohlcv?|old|output|part|prices?|quotes?|raw|sample|"
    r"(sheet|book|tabelle)\d*|stocks?|stooq|table|temp|test|tmp|train|us|yahoo"
)


def ticker_in_name(name: str) -> str | None:
    """The symbol in a name like `AAPL.csv`, `aapl_us_d.csv` or `MSFT Historical Data.csv`."""
    return _ticker_in(name.replace("\\", "/").rpartition("/")[2])


@lru_cache(maxsize=4096)
def _ticker_in(name: str) -> str | None:
    stem = re.sub(r"(?i)_us_d$", "", _SUFFIXES.sub("", name))
    stem = re.sub(r"^([A-Z]{1,5})[_ ]([AB])$", r"\1-\2", stem)
    words = re.split(r"[\s_()]+|-(?=\d|[a-z]{4})", stem)
    if len(words) > 1 or not stem.isupper():  # `ALL.csv` is Allstate.
        words = words[:1] + [word for word in words[1:] if len(word) > 2 or word.isupper()]
        words = [word for word in words if not _NOT_TICKERS.fullmatch(word)]
    if len(words) > 1:
        words = [word for word in words if word.isupper()]
    return words[0] if len(words) == 1 and _SYMBOL.fullmatch(words[0]) else None


def stack(table: Table) -> Table | None:
    """A table with columns like `('Close', 'AAPL')` as one with a ticker column; else None."""
    groups: dict[str, dict[str, pl.Expr]] = {}
    shared: dict[str, pl.Expr] = {}
    for index, name in enumerate(table.rows.columns):
        field, ticker = pair.groups() if (pair := _PAIR.fullmatch(name)) else (name, "")
        if ticker in ("Open", "High", "Low", "Close", "Adj Close", "Volume"):
            field, ticker = ticker, field
        (groups.setdefault(ticker, {}) if ticker else shared)[field] = pl.nth(index)
    groups = {t: group for t, group in groups.items() if any("close" in f.lower() for f in group)}
    if not groups:
        return None
    frames = [
        table.rows.select(**(shared | group | {"Ticker": pl.lit(ticker)})).filter(
            # Sessions before a listing are blank.
            pl.any_horizontal(pl.col(*group, FAULT).is_not_null())
        )
        for ticker, group in groups.items()
    ]
    return replace(table, rows=pl.concat(frames, how="diagonal"))


def read_bars(reading: Reading, default_ticker: str | None) -> Rows:
    """`default_ticker` serves a table with no ticker column."""
    cells = reading.select(
        **{name: _best(reading, name) for name in (*_PRICES, "volume")},
        ticker=_ticker(reading),
    )
    if cells["ticker"].count():
        default_ticker = reading.options.ticker
    elif default_ticker is None:
        raise UserError("Neither a column nor the file's name gives its ticker. Use --ticker.")
    order = reading.options.date_order or reading.format.date_order
    rows = _as_numbers(cells, reading).with_columns(
        ticker=canonical(pl.coalesce("ticker", pl.lit(default_ticker, pl.String))),
        session=parse_dates(reading.stamps(), order),
    )
    has_close, has_adjusted = (rows[name].count() > 0 for name in ("close", "adj_close"))
    either = pl.coalesce("close", "adj_close")
    if not has_close or (reading.format.adjusted and not has_adjusted):
        rows = rows.with_columns(close=either, adj_close=either, close_adjusted=True)
    else:
        rows = rows.with_columns(close_adjusted=False)
    rows, rejected = reading.set_aside(rows, pl.coalesce(_unusable(has_adjusted), impossible()))
    _check_daily(rows)
    if len(rejected):  # Impossible bars go on as well, so that the quality checks count them.
        counted = rejected.filter(pl.col("reason") == impossible())
        rows = pl.concat([rows, counted.select(rows.columns)])
    return {"prices": rows, "rejected": rejected}


def _ticker(reading: Reading) -> pl.Expr:
    """A column `Name` serves where it holds symbols, as in Kaggle's S&P 500 file."""
    if "ticker" in reading.fields or "Name" not in reading.table.columns:
        return reading.value("ticker").str.normalize("NFKC").str.strip_suffix(".")
    return pl.col("Name").str.extract(r"^[A-Z]{1,5}([.-][A-Z])?$", 0)


def _best(reading: Reading, field: str) -> pl.Expr:
    """Never a mix of columns, which could differ in basis."""
    return next(iter(reading.cells(field)), reading.value(field))


def _as_numbers(cells: pl.DataFrame, reading: Reading) -> pl.DataFrame:
    """Adds `garbled`: whether a cell holds something that is neither a number nor a blank."""
    types = {**dict.fromkeys(_PRICES, pl.Float64), "volume": pl.Int64}
    plain = cells.cast(types, strict=False)  # type: ignore[arg-type]
    decimal, usual = (
        reading.options.decimal,
        None if "semicolon" in reading.table.container else "point",
    )
    if (decimal or usual) == "point" and plain.null_count().equals(cells.null_count()):
        finite = pl.when(pl.col(_PRICES).is_finite()).then(pl.col(_PRICES))
        return plain.with_columns(finite, garbled=False)
    decimal = decimal or numbers.decimal_mark(pl.concat([cells[name] for name in _PRICES]), usual)
    parsed = {name: numbers.number(pl.col(name), decimal) for name in _PRICES}
    parsed["volume"] = numbers.count(pl.col("volume"))
    garbled = (
        value.is_null() & ~numbers.is_missing(pl.col(name)) for name, value in parsed.items()
    )
    return cells.with_columns(**parsed, garbled=pl.any_horizontal(garbled))


def _unusable(has_adjusted: bool) -> pl.Expr:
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
        .when("garbled")
        .then(pl.lit("a number is unreadable"))
        .when(pl.col("close").is_null())
        .then(pl.lit("no close"))
        .when(pl.col("adj_close").is_null() & has_adjusted)
        .then(pl.lit("no adjusted close, where other rows have one"))
    )


def _check_daily(rows: pl.DataFrame) -> None:
    """A session that is repeated now and then is a correction, and the later row counts."""
    sessions, bars = rows.n_unique(KEY), rows.n_unique([*KEY, "close"])
    if bars - sessions >= max(3, sessions // 2):
        raise UserError(
            "It has several bars for one ticker and day. Export daily bars, or if it holds "
            "several tickers, name their column with --map ticker=COLUMN."
        )
