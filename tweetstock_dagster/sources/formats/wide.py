"""Price tables with columns for each ticker, as tables with a row for each."""

import re
from collections import Counter
from dataclasses import replace

import polars as pl

from tweetstock_dagster.sources.files.table import FAULT, Table
from tweetstock_dagster.sources.formats import exports, numbers, tickers

_PAIR = re.compile(r"\('([^']*)', '([^']*)'\)")
_FIELDS = ("Open", "High", "Low", "Close", "Adj Close", "Volume")
# Volumes and returns change by far more than this from one day to the next, and prices do not.
_USUAL_CHANGE = 0.1
# For each ticker, the column that holds each of its fields.
Groups = dict[str, dict[str, str]]


def by_field_and_ticker(table: Table) -> Groups:
    """yfinance's columns, with names like `('Close', 'AAPL')`."""
    groups: Groups = {}
    for name in table.columns:
        if pair := _PAIR.fullmatch(name):
            field, ticker = reversed(pair.groups()) if pair[2] in _FIELDS else pair.groups()
            groups.setdefault(ticker, {})[field] = name
    return {t: group for t, group in groups.items() if any("close" in f.lower() for f in group)}


def by_ticker(table: Table) -> Groups:
    """A column of dates, and then columns of closes that are headed by symbols."""
    if len(table.columns) < 3:
        return {}
    first, *others = table.columns
    symbols = [name for name in others if exports.plain(name) != "total"]
    is_dated = first == "column_1" or "time" in exports.find_fields([first], {})
    if not is_dated or not all(map(tickers.SYMBOL.fullmatch, symbols)):
        return {}
    if "close" in exports.find_fields(symbols, {}) or not _look_like_prices(table, symbols):
        return {}
    return {symbol: {"Close": symbol} for symbol in symbols}


def _look_like_prices(table: Table, columns: list[str]) -> bool:
    cells = pl.concat([table.rows[name] for name in columns]).to_frame("cell")
    value = pl.coalesce(numbers.number(pl.col("cell"), mark) for mark in numbers.MARKS)
    values = cells.remove(numbers.is_missing(pl.col("cell"))).select(value.fill_null(0))
    is_positive = (pl.first() > 0).mean() > 0.9
    is_steady = pl.first().pct_change().abs().median() < _USUAL_CHANGE
    return bool(values.select(is_positive & is_steady).item())


def stack(table: Table, groups: Groups, notes: Counter[str]) -> Table:
    """Sessions before a ticker's listing are blank, and give no row."""

    def column(name: str) -> pl.Expr:
        return pl.nth(table.rows.get_column_index(name))

    own = {name for group in groups.values() for name in group.values()}
    shared = {
        pair[1] if (pair := _PAIR.fullmatch(name)) else name: column(name)
        for name in table.rows.columns
        if name not in own
    }
    frames: list[pl.DataFrame] = []
    for ticker, group in groups.items():
        fields = {field: column(name) for field, name in group.items()}
        rows = table.rows.select(**(shared | fields | {"Ticker": pl.lit(ticker)}))
        is_filled = pl.any_horizontal(~numbers.is_missing(pl.col(field)) for field in group)
        if not rows.select(is_filled.any()).item():
            notes[f"{ticker} has no prices in its file"] += 0
        frames.append(rows.filter(is_filled | (pl.col(FAULT).is_not_null() & (not frames))))
    return replace(table, rows=pl.concat(frames, how="diagonal"))
