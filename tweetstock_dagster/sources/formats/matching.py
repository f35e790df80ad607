"""What a file's tables hold, decided for the whole file although it is read in pieces."""

from collections.abc import Iterable, Iterator
from dataclasses import replace

import polars as pl

from tweetstock_dagster.sources import files
from tweetstock_dagster.sources.files.streams import Content
from tweetstock_dagster.sources.files.table import FAULT, FILE_ID, NotData, Table
from tweetstock_dagster.sources.formats import bars, exports, times
from tweetstock_dagster.sources.formats.reading import Reading
from tweetstock_dagster.sources.options import Options

HELD_ROWS = 100_000


class CompanyList(NotData):
    """The list of company names that comes with Kaggle's tweets."""


def readings(content: Content, file_id: str, options: Options) -> Iterator[Reading]:
    tables = (
        replace(table, rows=table.rows.with_columns(pl.lit(file_id).alias(FILE_ID)))
        for table in files.tables(content, options)
    )
    return _settle_dates(_match_pieces(tables, options))


def match(table: Table, options: Options) -> Reading:
    stacked = bars.stack(table)
    table = stacked or table
    fields = exports.find_fields(table.columns, options.columns)
    content = exports.content_of(fields)
    if content is None:
        raise _unrecognised(table)
    known = exports.YFINANCE if stacked else exports.recognise(table.columns)
    return Reading(table, fields, known or exports.Format(content), options)


def _match_pieces(tables: Iterable[Table], options: Options) -> Iterator[Reading]:
    """JSON has no header, so a piece of only odd lines borrows the columns of a neighbour."""
    held, error = pl.DataFrame(), None
    for table in tables:
        if "JSON" not in table.container:
            yield match(table, options)
            continue
        rows = pl.concat([held, table.rows], how="diagonal")
        try:
            reading = match(replace(table, rows=rows), options)
        except NotData as unmatched:
            if len(rows) > HELD_ROWS:
                raise
            held, error = rows, unmatched
        else:
            held, error = rows.clear(), None
            yield reading
    if error and len(held):
        raise error


def _unrecognised(table: Table) -> NotData:
    if not table.columns and (faults := table.rows[FAULT].drop_nulls()).len():
        return NotData(f"No line can be read: {faults[0]}. Export it again.")
    companies = {*map(exports.plain, table.columns)} == {"tickersymbol", "companyname"}
    return (CompanyList if companies else NotData)(
        f"Its columns ({', '.join(repr(name[:30]) for name in table.columns[:12])}) are not a time "
        "and a text, a date and a close, or a text and a label. Name them with --map, such as "
        "--map text=body --map time=posted."
    )


def _settle_dates(pieces: Iterable[Reading]) -> Iterator[Reading]:
    """Holds pieces back until one shows the order of day and month, which then serves them all."""
    shown: str | None = None
    held: list[Reading] = []
    for reading in pieces:
        held.append(reading)
        if "time" in reading.fields and not (shown or reading.options.date_order):
            stamps = reading.stamps()
            if stamps.str.contains(r"^\d\d?[./-] ?\d\d?[./-]").any():
                shown = times.date_order(stamps)
                if not (shown or reading.format.date_order):
                    continue
        for piece in held:
            order = shown or piece.format.date_order
            yield replace(piece, format=replace(piece.format, date_order=order))
        held = []
    yield from held
