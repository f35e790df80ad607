"""What a file's tables hold, decided for the whole file although it is read in pieces."""

from collections import Counter
from collections.abc import Iterable, Iterator
from dataclasses import replace

import polars as pl

from tweetstock_dagster.sources.files.table import FAULT, FILE_ID, NotData, Table
from tweetstock_dagster.sources.formats import exports, guesses, times, wide
from tweetstock_dagster.sources.formats.reading import Reading
from tweetstock_dagster.sources.options import Options

HELD_ROWS = 100_000
SAMPLE_ROWS = 100


class CompanyList(NotData):
    """The list of company names that comes with Kaggle's tweets."""


def readings(tables: Iterable[Table], options: Options) -> Iterator[Reading]:
    """Takes the pieces of one file, or one table of several."""
    return _settle_dates(_match_pieces(tables, options))


def match(table: Table, options: Options) -> Reading:
    notes: Counter[str] = Counter()
    known = exports.recognise(table.columns)
    mapped = {**known.columns, **options.columns} if known else options.columns
    by_field = wide.by_field_and_ticker(table)
    if groups := by_field or wide.by_ticker(table, mapped):
        guesses.one_by_one(table.files)
        known = exports.YFINANCE if by_field else exports.Format("closes by ticker")
        table = wide.stack(table, groups, notes)
    fields = exports.find_fields(table.columns, mapped)
    content = exports.content_of(fields)
    if content is None:
        raise _unrecognised(table)
    if known is None or content == "splits":
        known = exports.Format(content)
    if content == "posts" and "time" not in mapped and not known.utc:
        fields["time"] = _zoned_first(table, fields["time"])
    return Reading(table, fields, known, options, notes)


def _zoned_first(table: Table, names: list[str]) -> list[str]:
    """Scrapers write their own local time beside the platform's, which needs no question."""
    for name in names[1:]:
        top = table.rows.filter(pl.int_range(pl.len()).over(FILE_ID) < SAMPLE_ROWS)
        if times.adds_zone(top[names[0]], top[name], top[FILE_ID]):
            return [name, *(other for other in names if other != name)]
    return names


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
                shown = times.date_order(stamps, reading.files)
                if not (shown or reading.format.date_order):
                    continue
        for piece in held:
            order = shown or piece.format.date_order
            yield replace(piece, format=replace(piece.format, date_order=order))
        held = []
    yield from held
