"""Any table file as all-text columns, whatever its container: CSV, JSON, xlsx or Parquet."""

import re
from collections.abc import Iterator
from pathlib import Path

import polars as pl

from tweetstock_dagster.errors import UserError
from tweetstock_dagster.sources.files import binary, delimited, records, streams
from tweetstock_dagster.sources.files.joining import table_of
from tweetstock_dagster.sources.files.streams import Content
from tweetstock_dagster.sources.files.table import CONTENT, FAULT, FILE_ID, LINE, NotData, Piece
from tweetstock_dagster.sources.files.text import Text
from tweetstock_dagster.sources.formats import exports
from tweetstock_dagster.sources.options import Options

_CONTROL = re.compile(r"[\0-\x08\x0e-\x1a]")


class Reader:
    """Reads files on one thread. JSON keys of no known use need `every_column`."""

    def __init__(self, options: Options, every_column: bool = False) -> None:
        self._options = options
        wanted = None if every_column else exports.wanted_paths(options.columns.values())
        self._json = records.JsonReader(wanted)

    def pieces(self, content: Content) -> Iterator[Piece]:
        head = streams.head(content)
        if len(head) < streams.HEAD_BYTES:
            content = head  # That is all of it, so it need not be decompressed again.
        if head.startswith(b"PAR1"):
            return binary.parquet(content)
        if head.startswith(binary.WORKBOOKS):
            return binary.workbook(content, self._options.columns)
        text = Text(content, head, self._options.encoding)
        if records.is_json(text.start):
            return self._json.read(text)
        if len(_CONTROL.findall(text.start[:200])) > 2:
            raise NotData("It is not text, JSON, xlsx or Parquet. Export it as one of those.")
        return delimited.read(text, self._options.columns)


def read_table(path: Path | str, options: Options | None = None) -> pl.DataFrame:
    """A user's file as text columns, with its rows in order. An empty cell is null."""
    reader = Reader(options or Options(), every_column=True)
    try:
        with streams.explained():
            tables = list(map(table_of, reader.pieces(Path(path))))
    except UserError as error:
        raise UserError(f"{path}: {error}") from None
    if not tables:
        return pl.DataFrame()
    first_sheet = [table.rows for table in tables if table.sheet == tables[0].sheet]
    rows = pl.concat(first_sheet, how="diagonal")
    for line, fault in rows.select(LINE, FAULT).drop_nulls(FAULT).head(1).rows():
        raise UserError(f"{path}, line {line}: {fault}. Fix or delete that line.")
    return rows.drop(LINE, FILE_ID, FAULT, CONTENT)
