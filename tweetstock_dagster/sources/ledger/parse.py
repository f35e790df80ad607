"""One task of an ingest: some files in, staged rows out. It runs on a thread or a Dask worker."""

import io
import re
from collections import Counter
from dataclasses import dataclass, field
from typing import NamedTuple

import polars as pl

from tweetstock_dagster.errors import UserError
from tweetstock_dagster.sources.files import streams, tweets
from tweetstock_dagster.sources.files.table import FILE_ID, NotData, Table, frame
from tweetstock_dagster.sources.files.walk import Problem, Source
from tweetstock_dagster.sources.formats import bars, exports, posts, splits
from tweetstock_dagster.sources.formats.matching import CompanyList, match, readings
from tweetstock_dagster.sources.formats.reading import Reading
from tweetstock_dagster.sources.formats.tickers import ticker_in_name
from tweetstock_dagster.sources.ledger.batch import Batch, Entry
from tweetstock_dagster.sources.ledger.file_bars import FileBars
from tweetstock_dagster.sources.ledger.staging import Rows
from tweetstock_dagster.sources.options import Options

_DATA_SUFFIX = re.compile(r"(?i)\.(csv|tsv|jsonl?|ndjson|xlsx?|parquet|gz|zst|xz|bz2|zip|tar)$")


class Job(NamedTuple):
    source: Source
    file_id: str
    content_hash: str


@dataclass
class Found:
    """What a file turned out to be. `columns` are the plain names of those that were used."""

    format: str = "no rows"
    has_prices: bool = False
    has_tickers: bool = False
    columns: frozenset[str] = frozenset()

    def note(self, reading: Reading) -> "Found":
        self.format = f"{reading.format.name}, {reading.table.container}"
        self.has_prices |= exports.content_of(reading.fields) in ("prices", "splits")
        self.has_tickers |= "ticker" in reading.fields or reading.table.sheet is not None
        self.columns |= {exports.plain(n) for names in reading.fields.values() for n in names}
        return self


@dataclass
class Parsed:
    """The files that were read, those that were not, and the rows that are not on disk yet."""

    files: list[tuple[Entry, Found]] = field(default_factory=list)
    problems: list[Problem] = field(default_factory=list)
    rows: Rows = field(default_factory=dict)
    notes: Counter[str] = field(default_factory=Counter)


def parse(jobs: list[Job], batch: Batch, options: Options) -> Parsed:
    batch, parsed = batch.fork(), Parsed()
    together = _parse_tweets(jobs, batch, options, parsed.notes)
    stated = options.ticker, options.reading
    for job in jobs:
        try:
            found = together.get(job.file_id) or _parse_file(job, batch, options, parsed.notes)
        except UserError as error:
            parsed.problems.append(_problem(job.source, error))
        else:
            entry = Entry(job.file_id, job.source.name, found.format, job.content_hash, *stated)
            parsed.files.append((entry, found))
    parsed.rows = batch.take()
    return parsed


def _problem(source: Source, error: UserError) -> Problem:
    """What is not data is an error only where the user, or the file's name, says that it is."""
    promised = _DATA_SUFFIX.search(source.name) and streams.size(source.content)
    if (
        source.named
        or not isinstance(error, NotData)
        or (promised and not isinstance(error, CompanyList))
    ):
        return Problem(source.name, str(error))
    return Problem(source.name, "not data", failed=False)


def _parse_tweets(
    jobs: list[Job], batch: Batch, options: Options, notes: Counter[str]
) -> dict[str, Found]:
    """Reads the sound Twitter v1.1 files as one table, and describes those by `file_id`.

    Collectors write thousands of tiny files, for which a table costs far more than its rows.
    """
    if options.columns or options.encoding:
        return {}
    found: list[tweets.Tweet] = []
    counts: dict[str, int] = {}
    for (_, content, *_), file_id, _ in jobs:
        if isinstance(content, bytes) and (more := tweets.decode(io.BytesIO(content))):
            found += more
            counts[file_id] = len(more)
    if not found:
        return {}
    files = pl.DataFrame({"id": list(counts), "count": list(counts.values())})
    origins = files.select("id", line=pl.int_ranges(1, pl.col("count") + 1)).explode("line")
    rows = frame(tweets.columns(found), origins["line"], [])
    table = Table(rows.with_columns(origins["id"].alias(FILE_ID)), "JSON lines")
    try:
        reading = match(table, options)
        batch.add(posts.read_posts(reading))
    except UserError:
        return {}  # One by one, so that the message names the right file.
    notes.update(reading.notes)
    return dict.fromkeys(counts, Found().note(reading))


def _parse_file(job: Job, batch: Batch, options: Options, notes: Counter[str]) -> Found:
    found, file_bars = Found(), FileBars(batch, options)
    own_notes: Counter[str] = Counter()
    with streams.explained():
        for reading in readings(job.source.content, job.file_id, options):
            found.note(reading)
            rows = _rows(reading, job.source.name)
            own_notes.update(reading.notes)
            if "prices" in rows:
                file_bars.add(rows.pop("prices"), reading)
            batch.add(rows)
    file_bars.finish(job.source.name, own_notes)
    notes.update(own_notes)
    return found


def _rows(reading: Reading, name: str) -> Rows:
    content = exports.content_of(reading.fields)
    if content in ("prices", "splits"):
        in_sheet = ticker_in_name(reading.table.sheet or "")
        ticker = in_sheet or reading.options.ticker or ticker_in_name(name)
        return (bars.read_bars if content == "prices" else splits.read_splits)(reading, ticker)
    return posts.read_links(reading) if content == "links" else posts.read_posts(reading)
