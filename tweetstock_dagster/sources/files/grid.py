"""Rows of cells, from a CSV file or a sheet, as a table: finding the header among title rows."""

import re
from collections.abc import Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass
from itertools import chain
from typing import NamedTuple

import polars as pl

from tweetstock_dagster.sources.files.table import (
    CONTENT_CHARACTERS,
    PIECE_ROWS,
    BadRow,
    Column,
    Piece,
)
from tweetstock_dagster.sources.formats import exports
from tweetstock_dagster.sources.formats.exports import plain

TOP_ROWS = 40
Cells = Sequence[str]
_TIME = re.compile(r"\d[:/.-]\d\d|\d{8}")
_SENTIMENT140_ROW = re.compile(r"[024]\t[\d.,E+]+\t[^\t]+:\d\d[^\t]*\t[^\t]+\t\w+\t[^\t]*")
# In yfinance's files the column of dates holds the names of the two header rows, or is blank.
_CAPTIONS = {("price", "ticker"), ("attributes", "symbols"), ("", "ticker")}


class Header(NamedTuple):
    """The likeliest header has the highest `merit`. The data begins at row `end`, from 0."""

    merit: tuple[bool, int, int]
    names: list[str]
    end: int

    @property
    def recognised(self) -> bool:
        return self.merit[0]

    @property
    def is_sure(self) -> bool:
        """Whether it names so many fields that no row below it needs a look."""
        return self.recognised and self.merit[1] > 2


def find_header(top: Sequence[Cells], mapped: Mapping[str, str]) -> Header:
    """The row that names the most fields, else the first that is as wide as the rows below it."""
    top = [[cell.strip() for cell in row] for row in top]
    best = Header((False, 0, -1), [], 0)
    for index, row in enumerate(top):
        if _SENTIMENT140_ROW.fullmatch("\t".join(row).strip()) and not best.recognised:
            return Header((True, 5, 0), exports.SENTIMENT140_COLUMNS, index)
        if not any(row):
            continue
        # A row with a date or a time in it is data, which is no rival to a recognised header.
        if best.recognised and any(map(_TIME.search, row)):
            continue
        fields = exports.find_fields(row, mapped)
        alike = sum(len(other) == len(row) for other in top[index:]) * (sum(map(bool, row)) > 1)
        merit = (exports.content_of(fields) is not None, len(fields), alike)
        if header := _two_level(top, index, fields.keys()):
            return header
        if merit > best.merit:
            best = Header(merit, list(row), index + 1)
        if best.is_sure:
            break
    return best


def may_be_upper(header: Header) -> bool:
    """Whether it could be the upper of yfinance's two header rows."""
    names = set(map(plain, header.names))
    return any("close" in name for name in names) and any(top in names for top, _ in _CAPTIONS)


def _two_level(top: Sequence[Cells], index: int, fields: Iterable[str]) -> Header | None:
    """yfinance's header: a row of fields beside a row of tickers, then one that names the dates.

    The columns get the names that pandas gives them in Parquet, like `('Close', 'AAPL')`.
    """
    if not {"close", "adj_close"} & set(fields):
        return None
    for other in (index + 1, index - 1):
        tickers = top[other] if 0 <= other < len(top) else []
        if len(tickers) != len(top[index]) or sum(map(bool, tickers)) < 2:
            continue
        end = max(index, other) + 1
        dated = end < len(top) and not {"date", "datetime"}.isdisjoint(map(plain, top[end]))
        names = [
            "Date"
            if tuple(map(plain, pair)) in _CAPTIONS or (dated and place == 0 and not any(pair))
            else str(pair) * all(pair)
            for place, pair in enumerate(zip(top[index], tickers, strict=True))
        ]
        if "Date" in names:
            return Header((True, len(names), 0), names, end + dated)
    return None


def fits(cells: Cells, names: Sequence[str]) -> bool:
    """Whether a row has no field beyond the header's. It may lack its empty last ones."""
    return len(cells) <= len(names) or not any(cell.strip() for cell in cells[len(names) :])


@dataclass(frozen=True)
class Grid:
    """The layout of rows of cells. A piece has a column with no name only if it fills it."""

    names: tuple[str, ...]

    def columns(self, pieces: Sequence[list[Cells]]) -> Iterator[Column]:
        rows = list(chain.from_iterable(pieces))
        for place, name in enumerate(_unique(self.names)):
            values = pl.Series(name, [row[place] or None for row in rows], dtype=pl.String)
            if self.names[place]:
                yield Column(values)
            else:
                filling = (n for n, own in enumerate(pieces) if any(row[place] for row in own))
                yield Column(values, set(filling))

    def pieces(
        self, rows: Iterable[tuple[int, list[str]] | BadRow], container: str
    ) -> Iterator[Piece]:
        """From numbered rows that fit the header. There is always one, if only with no rows."""
        width = len(self.names)
        good: list[list[str]] = []
        lines: list[int] = []
        bad: list[BadRow] = []
        for row in rows:
            if len(good) + len(bad) == PIECE_ROWS:
                yield Piece(self, container, good, lines, bad)
                good, lines, bad = [], [], []
            if isinstance(row, BadRow):
                bad.append(row._replace(content=row.content[:CONTENT_CHARACTERS].rstrip()))
            elif any(map(str.strip, cells := row[1])) or (width == 1 and cells):
                good.append(cells if len(cells) == width else (cells + [""] * width)[:width])
                lines.append(row[0])
        yield Piece(self, container, good, lines, bad)


def _unique(names: Sequence[str]) -> list[str]:
    unique: dict[str, None] = {}
    for number, name in enumerate(names, 1):
        own = name or f"column_{number}"
        while own in unique:
            own += f"_{number}"
        unique[own] = None
    return list(unique)
