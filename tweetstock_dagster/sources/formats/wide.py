"""Price tables with columns for each ticker, as tables with a row for each."""

import re
from collections import Counter
from collections.abc import Mapping
from dataclasses import replace

import polars as pl

from tweetstock_dagster.sources.files.table import FAULT, Table
from tweetstock_dagster.sources.formats import exports, numbers, tickers

_PAIR = re.compile(r"\('([^']*)', '([^']*)'\)")
_FIELDS = ("Open", "High", "Low", "Close", "Adj Close", "Volume")
# Volumes and returns change by far more than this from one day to the next, and prices do not.
_USUAL_CHANGE = 0.1
_SAMPLE_ROWS = 500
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


def by_ticker(table: Table, mapped: Mapping[str, str]) -> Groups:
    """A column of dates, and columns of closes that are headed by symbols."""
    columns = [name for name in table.columns if exports.plain(name) != "total"]
    symbols = [name for name in columns if tickers.SYMBOL.fullmatch(name) and name != "DATE"]
    if len(symbols) < 2 or len(columns) != len(symbols) + 1:
        return {}
    (dates,) = set(columns) - set(symbols)
    is_dated = dates == "column_1" or "time" in exports.find_fields([dates], mapped)
    if not is_dated or "close" in exports.find_fields(symbols, mapped):
        return {}
    return {s: {"Close": s} for s in symbols} if _look_like_prices(table, symbols) else {}


def _look_like_prices(table: Table, columns: list[str]) -> bool:
    cells = table.rows.head(_SAMPLE_ROWS)[columns].unpivot(columns)
    value = pl.col("value")
    number = pl.coalesce(numbers.number(value, mark) for mark in numbers.MARKS).fill_null(0)
    values = cells.remove(numbers.is_missing(value)).with_columns(value=number)
    change = value.pct_change().over("variable").abs().median().fill_null(0)
    return bool(values.select(((value > 0).mean() > 0.9) & (change < _USUAL_CHANGE)).item())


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
