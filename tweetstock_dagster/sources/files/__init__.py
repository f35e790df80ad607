"""Any table file as all-text columns, whatever its container: CSV, JSON, xlsx or Parquet."""

from collections.abc import Iterator
from pathlib import Path

import polars as pl

from tweetstock_dagster.errors import UserError
from tweetstock_dagster.sources.files import binary, delimited, records, streams
from tweetstock_dagster.sources.files.streams import Content
from tweetstock_dagster.sources.files.table import CONTENT, FAULT, LINE, NotData, Table
from tweetstock_dagster.sources.files.text import Text
from tweetstock_dagster.sources.options import Options


def tables(content: Content, options: Options, every_column: bool = False) -> Iterator[Table]:
    """The file in pieces of bounded size. JSON keys of no known use need `every_column`."""
    head = streams.head(content)
    if head.startswith(b"PAR1"):
        return binary.parquet(content)
    if head.startswith(binary.WORKBOOKS):
        return binary.workbook(content, options)
    text = Text(content, options.encoding)
    start = text.start()
    if records.is_json(start):
        return records.read(text, start, options, every_column)
    if start[:200].count("\0") > 2:
        raise NotData("It is not text, JSON, xlsx or Parquet. Export it as one of those.")
    return delimited.read(text, options)


def read_table(path: Path | str, options: Options | None = None) -> pl.DataFrame:
    """A user's file as text columns, with its rows in order. An empty cell is null."""
    try:
        with streams.explained():
            pieces = list(tables(Path(path), options or Options(), every_column=True))
    except UserError as error:
        raise UserError(f"{path}: {error}") from None
    first_sheet = [piece.rows for piece in pieces if piece.sheet == pieces[0].sheet]
    rows = pl.concat(first_sheet, how="diagonal")
    for line, fault in rows.select(LINE, FAULT).drop_nulls(FAULT).head(1).rows():
        raise UserError(f"{path}, line {line}: {fault}. Fix or delete that line.")
    return rows.drop(LINE, FAULT, CONTENT)
