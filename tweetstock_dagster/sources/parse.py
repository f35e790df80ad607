"""One task of an ingest: some files in, staged rows out. It runs on a thread or a Dask worker."""

import re
from collections.abc import Iterator
from dataclasses import dataclass, field, replace
from pathlib import Path
from typing import Any, NamedTuple

import polars as pl

from tweetstock_dagster.errors import UserError
from tweetstock_dagster.market.symbols import parse_ticker
from tweetstock_dagster.sources import bars, formats, posts, readers, times
from tweetstock_dagster.sources.batch import Batch, Entry
from tweetstock_dagster.sources.options import Options
from tweetstock_dagster.sources.readers import nesting, records, streams
from tweetstock_dagster.sources.readers.table import FAULT, FILE_ID, NotData, Table, frame
from tweetstock_dagster.sources.reading import Reading
from tweetstock_dagster.sources.staging import Rows
from tweetstock_dagster.sources.walk import Problem, Source

_DATA_SUFFIX = re.compile(r"(?i)\.(csv|tsv|jsonl?|ndjson|xlsx?|parquet|gz|zst|xz|bz2|zip|tar)$")


class Job(NamedTuple):
    source: Source
    file_id: str
    content_hash: str


@dataclass
class Parsed:
    """The files that were read, each with whether it has prices, and the rows not yet on disk."""

    entries: list[tuple[Entry, bool]] = field(default_factory=list)
    problems: list[Problem] = field(default_factory=list)
    rows: Rows = field(default_factory=dict)
    large_files: list[Path] = field(default_factory=list)


def parse(jobs: list[Job], batch: Batch, options: Options) -> Parsed:
    batch, parsed = batch.fork(), Parsed()
    described, reading = _parse_tweets(jobs, batch, options), options.reading
    for job in jobs:
        name, content, _ = job.source
        if isinstance(content, Path):
            parsed.large_files.append(content)
        try:
            found, has_prices = described.get(job.file_id) or _parse_file(job, batch, options)
        except UserError as error:
            parsed.problems.append(_problem(job.source, error))
        else:
            entry = Entry(job.file_id, name, found, job.content_hash, options.ticker, reading)
            parsed.entries.append((entry, has_prices))
    parsed.rows = batch.take()
    return parsed


def _problem(source: Source, error: UserError) -> Problem:
    """What is not data is an error only where the user, or the file's name, says that it is."""
    promised = _DATA_SUFFIX.search(source.name) and streams.size(source.content)
    if (
        source.named
        or not isinstance(error, NotData)
        or (promised and not isinstance(error, _CompanyList))
    ):
        return Problem(source.name, str(error))
    return Problem(source.name, "not data", failed=False)


class _CompanyList(NotData):
    """The list of company names that comes with Kaggle's tweets."""


def _parse_tweets(jobs: list[Job], batch: Batch, options: Options) -> dict[str, tuple[str, bool]]:
    """Reads the sound Twitter v1.1 files as one table, and describes those by `file_id`.

    Collectors write thousands of tiny files, and a table for each would take 100 times as long.
    """
    if options.reading:
        return {}
    tweets: list[Any] = []
    counts: dict[str, int] = {}
    for job in jobs:
        if found := records.tweets(job.source.content):
            tweets += found
            counts[job.file_id] = len(found)
    if not tweets:
        return {}
    files = pl.DataFrame({"id": list(counts), "count": list(counts.values())})
    origins = files.select("id", line=pl.int_ranges(1, pl.col("count") + 1)).explode("line")
    rows = frame(nesting.flatten(tweets, None), origins["line"], [])
    table = Table(rows.with_columns(origins["id"].alias(FILE_ID)), "JSON lines")
    try:
        reading = _match(table, options)
        batch.add(posts.read_posts(reading))
    except UserError:
        return {}  # One by one, so that the message names the right file.
    return dict.fromkeys(counts, (_describe(reading), False))


def _parse_file(job: Job, batch: Batch, options: Options) -> tuple[str, bool]:
    """Stages the file's rows. Returns the name of its format, and whether it has prices."""
    described, has_prices = "no rows", False
    with streams.explained():
        for reading in _settle_dates(_readings(job, options)):
            described, content = _describe(reading), formats.content_of(reading.fields)
            if content == "prices":
                has_prices = True
                batch.add(bars.read_bars(reading, _default_ticker(job.source, reading)))
            else:
                batch.add((posts.read_links if content == "links" else posts.read_posts)(reading))
    return described, has_prices


def _readings(job: Job, options: Options) -> Iterator[Reading]:
    """JSON names no columns in advance, so a piece with nothing usable joins a neighbour."""
    held: pl.DataFrame | None = None
    error: NotData | None = None
    for table in readers.tables(job.source.content, options):
        rows = table.rows.with_columns(pl.lit(job.file_id).alias(FILE_ID))
        if held is not None and (error or not table.columns):
            rows = pl.concat([held, rows], how="diagonal")
        try:
            reading = _match(replace(table, rows=rows), options)
        except NotData as unmatched:
            if "JSON" not in table.container or len(rows) > 10 * len(table.rows):
                raise
            held, error = rows, unmatched
        else:
            held, error = rows.clear(), None
            yield reading
    if error and held is not None and len(held):
        raise error


def _match(table: Table, options: Options) -> Reading:
    stacked = bars.stack(table)
    table = stacked or table
    fields = formats.find_fields(table.columns, options.columns)
    content = formats.content_of(fields)
    if content is None:
        raise _unrecognised(table)
    known = formats.YFINANCE if stacked else formats.recognise(table.columns)
    return Reading(table, fields, known or formats.Format(content), options)


def _unrecognised(table: Table) -> NotData:
    if not table.columns and (faults := table.rows[FAULT].drop_nulls()).len():
        return NotData(f"No line can be read: {faults[0]}. Export it again.")
    companies = {*map(formats.plain, table.columns)} == {"tickersymbol", "companyname"}
    return (_CompanyList if companies else NotData)(
        f"Its columns ({', '.join(repr(name[:30]) for name in table.columns[:12])}) are not a time "
        "and a text, a date and a close, or a text and a label. Name them with --map, such as "
        "--map text=body --map time=posted."
    )


def _settle_dates(readings: Iterator[Reading]) -> Iterator[Reading]:
    """Holds pieces back until one shows the order of day and month, which then serves them all."""
    order: str | None = None
    held: list[Reading] = []
    for reading in readings:
        stated = reading.options.date_order or reading.format.date_order
        held.append(reading)
        if "time" in reading.fields and not (order or stated):
            stamps = reading.stamps()
            if stamps.str.contains(r"^\d\d?[./-] ?\d\d?[./-]").any():
                order = times.date_order(stamps)
                if order is None:
                    continue
        for piece in held:
            yield replace(piece, format=replace(piece.format, date_order=order or stated))
        held = []
    yield from held


def _default_ticker(source: Source, reading: Reading) -> str | None:
    if sheet := reading.table.sheet:
        return bars.ticker_in_name(sheet) or reading.options.ticker
    in_name, stated = bars.ticker_in_name(source.name), reading.options.ticker
    disagree = in_name and stated and in_name.isupper() and parse_ticker(in_name) != stated
    if disagree and not source.named and "ticker" not in reading.fields:
        raise UserError(
            f"Its name says {in_name} and --ticker says {stated}. Ingest it without --ticker, "
            "or by itself."
        )
    return stated or in_name


def _describe(reading: Reading) -> str:
    return f"{reading.format.name}, {reading.table.container}"
