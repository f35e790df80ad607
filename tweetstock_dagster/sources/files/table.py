"""What every reader gives: rows of text, each with its line and, if it is unreadable, its fault."""

import re
from collections.abc import Mapping
from dataclasses import dataclass
from typing import NamedTuple

import polars as pl

from tweetstock_dagster.errors import UserError

LINE, FAULT, CONTENT, FILE_ID = "\0line", "\0fault", "\0content", "\0file_id"
PIECE_ROWS = 50_000
CONTENT_CHARACTERS = 200


class NotData(UserError):
    """A file that holds no table of ours. In a folder, that may be as it should be."""


class BadRow(NamedTuple):
    line: int
    reason: str
    content: str


@dataclass(frozen=True)
class Table:
    """A piece of a file. `sheet` is set where a workbook has several tables."""

    rows: pl.DataFrame
    container: str
    sheet: str | None = None

    @property
    def columns(self) -> list[str]:
        return [name for name in self.rows.columns if not name.startswith("\0")]


def frame(
    columns: Mapping[str, pl.Series], lines: list[int] | pl.Series, bad: list[BadRow]
) -> pl.DataFrame:
    """The columns, followed by a row for each line that could not be read."""
    rows = pl.DataFrame({**columns, LINE: pl.Series(lines, dtype=pl.Int64)})
    schema = {LINE: pl.Int64, FAULT: pl.String, CONTENT: pl.String}
    return pl.concat([rows, pl.DataFrame(bad, schema, orient="row")], how="diagonal")


def printable(text: str) -> str:
    """With the replacement character for each lone surrogate, which UTF-8 cannot hold."""
    return text if text.isascii() else re.sub("[\ud800-\udfff]", "\ufffd", text)
