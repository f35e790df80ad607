"""What every reader gives: rows of text, each with its line and, if it is unreadable, its fault."""

import re
from collections.abc import Iterable, Sequence
from dataclasses import dataclass, replace
from typing import Any, NamedTuple, Protocol

import polars as pl

from tweetstock_dagster.errors import UserError

LINE, FAULT, CONTENT, FILE_ID = "\0line", "\0fault", "\0content", "\0file_id"
_PART = "\0part"
PIECE_ROWS = 50_000
CONTENT_CHARACTERS = 200


class NotData(UserError):
    """A file that holds no table of ours. In a folder, that may be as it should be."""


class BadRow(NamedTuple):
    line: int
    reason: str
    content: str


class Column(NamedTuple):
    """A column of several pieces. Where some of them lack it, `holders` are the others' places."""

    values: pl.Series
    holders: set[int] | None = None
    is_only_named: bool = False  # It is empty, and serves a message about an unknown file.


class Layout(Protocol):
    """How a reader's rows become text. Pieces with equal layouts can be converted in one go."""

    def columns(self, pieces: Sequence[Any]) -> Iterable[Column]:
        """Takes each piece's `rows`."""


class Piece(NamedTuple):
    """A bounded part of one file, as its reader found it. Each of the `rows` has one of `lines`."""

    layout: Layout
    container: str
    rows: Any
    lines: Sequence[int]
    bad: Sequence[BadRow] = ()
    sheet: str | None = None


@dataclass(frozen=True)
class Table:
    """A piece of a file, or the whole of several `files` that have the same columns.

    `sheet` is set where a workbook has several tables.
    """

    rows: pl.DataFrame
    container: str
    sheet: str | None = None
    files: tuple[str, ...] = ()

    @property
    def columns(self) -> list[str]:
        return [name for name in self.rows.columns if not name.startswith("\0")]

    def of(self, files: Sequence[str]) -> Table:
        """The rows of some of its files."""
        return self.split([files])[0]

    def split(self, parts: Sequence[Sequence[str]]) -> list[Table]:
        """A table for each list of files, and then one for the other files, if there are any."""
        places = {file: place for place, files in enumerate(parts) for file in files}
        if rest := [file for file in self.files if file not in places]:
            parts = [*parts, rest]
        place = pl.col(FILE_ID).replace_strict(places, default=len(parts) - 1).alias(_PART)
        rows = self.rows.with_columns(place).partition_by(_PART, include_key=False, as_dict=True)
        return [
            replace(self, rows=rows.get((place,), self.rows.clear()), files=tuple(files))
            for place, files in enumerate(parts)
        ]


def printable(text: str) -> str:
    """With the replacement character for each lone surrogate, which UTF-8 cannot hold."""
    return text if text.isascii() else re.sub("[\ud800-\udfff]", "\ufffd", text)
