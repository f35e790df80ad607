"""Rows of cells, from a CSV file or a sheet, as a table: finding the header among title rows."""

import re
from collections.abc import Iterable, Iterator, Sequence
from typing import NamedTuple

import polars as pl

from tweetstock_dagster.sources.files.table import CONTENT_CHARACTERS, PIECE_ROWS, BadRow, frame
from tweetstock_dagster.sources.formats import exports
from tweetstock_dagster.sources.formats.exports import plain
from tweetstock_dagster.sources.options import Options

TOP_ROWS = 40
Cells = Sequence[str]
_SENTIMENT140_ROW = re.compile(r"[024]\t[\d.,E+]+\t[^\t]+:\d\d[^\t]*\t[^\t]+\t\w+\t[^\t]*")


class Header(NamedTuple):
    """The likeliest header has the highest `merit`. The data begins at row `end`, from 0."""

    merit: tuple[bool, int, int]
    names: list[str]
    end: int

    @property
    def recognised(self) -> bool:
        return self.merit[0]


def find_header(top: Sequence[Cells], options: Options) -> Header:
    """The row that names the most fields, else the first that is as wide as the rows below it."""
    top = [[cell.strip() for cell in row] for row in top]
    best = Header((False, 0, -1), [], 0)
    for index, row in enumerate(top):
        if _SENTIMENT140_ROW.fullmatch("\t".join(row).strip()) and not best.recognised:
            return Header((True, 5, 0), exports.SENTIMENT140_COLUMNS, index)
        if not any(row):
            continue
        fields = exports.find_fields(row, options.columns)
        alike = sum(len(other) == len(row) for other in top[index:]) * (sum(map(bool, row)) > 1)
        merit = (exports.content_of(fields) is not None, len(fields), alike)
        if header := _two_level(top, index, fields.keys()):
            return header
        if merit > best.merit:
            best = Header(merit, list(row), index + 1)
        if best.recognised and len(fields) > 2:
            break
    return best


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
        # The column of dates holds the names of the two rows, which older releases leave out.
        captions = {("price", "ticker"), ("attributes", "symbols"), ("", "ticker")}
        names = [
            "Date"
            if tuple(map(plain, pair)) in captions or (dated and place == 0 and not any(pair))
            else str(pair) * all(pair)
            for place, pair in enumerate(zip(top[index], tickers, strict=True))
        ]
        if "Date" in names:
            return Header((True, len(names), 0), names, end + dated)
    return None


def fits(cells: Cells, names: Sequence[str]) -> bool:
    """Whether a row has no field beyond the header's. It may lack its empty last ones."""
    return len(cells) <= len(names) or not any(cell.strip() for cell in cells[len(names) :])


def frames(
    rows: Iterable[tuple[int, list[str]] | BadRow], names: Sequence[str]
) -> Iterator[pl.DataFrame]:
    """Numbered rows that fit the header, in pieces. There is always one, if only with no rows."""
    width, unique = len(names), _unique(names)
    good: list[list[str]] = []
    lines: list[int] = []
    bad: list[BadRow] = []

    def piece() -> pl.DataFrame:
        cells = zip(*good, strict=True) if good else [()] * width
        columns = {
            name: pl.Series([value or None for value in values], dtype=pl.String)
            for name, given, values in zip(unique, names, cells, strict=True)
            if given or any(values)
        }
        return frame(columns, lines, bad)

    for row in rows:
        if len(good) + len(bad) == PIECE_ROWS:
            yield piece()
            good, lines, bad = [], [], []
        if isinstance(row, BadRow):
            bad.append(row._replace(content=row.content[:CONTENT_CHARACTERS].rstrip()))
        elif any(map(str.strip, cells := row[1])) or (width == 1 and cells):
            good.append(cells if len(cells) == width else (cells + [""] * width)[:width])
            lines.append(row[0])
    yield piece()


def _unique(names: Sequence[str]) -> list[str]:
    unique: dict[str, None] = {}
    for number, name in enumerate(names, 1):
        unique[name if name and name not in unique else f"{name or 'column'}_{number}"] = None
    return list(unique)
