"""Pieces as tables. Many small files become a few, since a table costs as much as 1,000 rows."""

from collections import defaultdict
from collections.abc import Iterator, Mapping
from dataclasses import replace
from itertools import chain

import polars as pl

from tweetstock_dagster.sources.files.table import (
    CONTENT,
    FAULT,
    FILE_ID,
    LINE,
    PIECE_ROWS,
    Column,
    Piece,
    Table,
)

# A piece's rows are Python objects, which take many times the memory of a table's.
_WAITING_ROWS = 5_000
_BAD_ROWS = pl.Schema({LINE: pl.Int64, FAULT: pl.String, CONTENT: pl.String, FILE_ID: pl.String})


def table_of(piece: Piece, file_id: str = "") -> Table:
    return next(_tables({file_id: piece}, list(piece.layout.columns([piece.rows]))))


class Joiner:
    """Takes files of one piece each, and gives tables of those that have the same columns."""

    def __init__(self) -> None:
        self._pieces: dict[tuple, dict[str, Piece]] = defaultdict(dict)
        self._tables: dict[tuple, list[Table]] = defaultdict(list)
        self._waiting_rows = self._table_rows = 0

    def add(self, file_id: str, piece: Piece) -> None:
        is_empty = not (piece.lines or piece.bad)
        self._pieces[piece.layout, piece.container, piece.sheet, is_empty][file_id] = piece
        self._waiting_rows += len(piece.lines) + len(piece.bad)
        if self._waiting_rows >= _WAITING_ROWS:
            self._convert()

    @property
    def is_full(self) -> bool:
        return self._table_rows >= PIECE_ROWS

    def take(self) -> Iterator[Table]:
        self._convert()
        while self._tables:
            tables = self._tables.pop(next(iter(self._tables)))
            rows = pl.concat([table.rows for table in tables], rechunk=True)
            files = tuple(chain.from_iterable(table.files for table in tables))
            yield replace(tables[0], rows=rows, files=files)
        self._table_rows = 0

    def _convert(self) -> None:
        for (layout, *alike), pieces in self._pieces.items():
            columns = layout.columns([piece.rows for piece in pieces.values()])
            for table in _tables(pieces, [each for each in columns if not each.is_only_named]):
                self._tables[*alike, *table.columns].append(table)
        self._pieces.clear()
        self._table_rows += self._waiting_rows
        self._waiting_rows = 0


def _tables(pieces: Mapping[str, Piece], columns: list[Column]) -> Iterator[Table]:
    """Pieces of one layout, by their files' ids, as a table for each set of columns among them."""
    first = next(iter(pieces.values()))
    lines = list(chain.from_iterable(piece.lines for piece in pieces.values()))
    file_ids = pl.Series(FILE_ID, list(pieces))
    counts = pl.Series([len(piece.lines) for piece in pieces.values()])
    owners = counts.cum_sum().search_sorted(pl.int_range(len(lines), eager=True), side="right")
    origins = pl.Series(LINE, lines, dtype=pl.Int64), file_ids.gather(owners)
    good = pl.DataFrame([*(column.values for column in columns), *origins])
    bad = [(*row, file_id) for file_id, piece in pieces.items() for row in piece.bad]
    rows = pl.concat([good, pl.DataFrame(bad, _BAD_ROWS, orient="row")], how="diagonal")

    optional = {each.values.name: each.holders for each in columns if each.holders is not None}
    by_lacking = defaultdict(list)
    for place, file_id in enumerate(pieces):
        lacking = tuple(name for name, holders in optional.items() if place not in holders)
        by_lacking[lacking].append(file_id)
    whole = Table(rows, first.container, first.sheet, tuple(pieces))
    parts = whole.split(list(by_lacking.values())) if len(by_lacking) > 1 else [whole]
    for lacking, part in zip(by_lacking, parts, strict=True):
        own = [column for column in part.rows.get_columns() if column.name not in lacking]
        yield replace(part, rows=pl.DataFrame(own))
