"""One task of an ingest: some files in, staged rows out. It runs on a thread or a Dask worker."""

import re
from collections import Counter
from collections.abc import Iterable, Iterator
from dataclasses import dataclass, field
from itertools import chain, islice
from typing import NamedTuple

from tweetstock_dagster.errors import UserError
from tweetstock_dagster.sources.files import Reader, streams
from tweetstock_dagster.sources.files.joining import Joiner, table_of
from tweetstock_dagster.sources.files.table import NotData, Piece, Table
from tweetstock_dagster.sources.files.walk import Problem, Source
from tweetstock_dagster.sources.formats import bars, exports, posts, splits
from tweetstock_dagster.sources.formats.guesses import Refused, Unlike
from tweetstock_dagster.sources.formats.matching import CompanyList, readings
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

    def note(self, reading: Reading) -> None:
        self.format = f"{reading.format.name}, {reading.table.container}"
        self.has_prices |= exports.content_of(reading.fields) in ("prices", "splits")
        self.has_tickers |= "ticker" in reading.fields or reading.table.sheet is not None
        self.columns |= {exports.plain(n) for names in reading.fields.values() for n in names}


@dataclass
class Parsed:
    """The files that were read, those that were not, and the rows that are not on disk yet."""

    files: list[tuple[Entry, Found]] = field(default_factory=list)
    problems: list[Problem] = field(default_factory=list)
    rows: Rows = field(default_factory=dict)
    notes: Counter[str] = field(default_factory=Counter)


def parse(jobs: list[Job], batch: Batch, options: Options, reader: Reader | None = None) -> Parsed:
    task = _Task(jobs, batch.fork(), options, reader or Reader(options))
    outcomes, parsed = task.run(), Parsed(notes=task.notes)
    stated = options.ticker, options.reading
    for job in jobs:
        outcome = outcomes[job.file_id]
        if isinstance(outcome, UserError):
            parsed.problems.append(_problem(job.source, outcome))
        else:
            entry = Entry(job.file_id, job.source.name, outcome.format, job.content_hash, *stated)
            parsed.files.append((entry, outcome))
    parsed.rows = task.batch.take()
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


class _Task:
    """Files of one piece are read together with their like, each with the result it has alone."""

    def __init__(self, jobs: list[Job], batch: Batch, options: Options, reader: Reader) -> None:
        self.batch, self._options = batch, options
        self.notes: Counter[str] = Counter()
        self._sources = {job.file_id: job.source for job in jobs}
        self._reader = reader
        self._outcomes: dict[str, Found | UserError] = {}

    def run(self) -> dict[str, Found | UserError]:
        joiner = Joiner()
        for file_id in self._sources:
            self._read_file(file_id, joiner)
            for table in joiner.take() if joiner.is_full else ():
                self._read_together(table)
        for table in joiner.take():
            self._read_together(table)
        return self._outcomes

    def _read_file(self, file_id: str, joiner: Joiner | None) -> None:
        try:
            with streams.explained():
                pieces = self._reader.pieces(self._sources[file_id].content)
                first = list(islice(pieces, 2))
                if joiner and len(first) == 1:
                    joiner.add(file_id, first[0])
                else:
                    self._read_alone(file_id, chain(first, pieces))
        except UserError as error:
            self._outcomes[file_id] = error.with_traceback(None)

    def _read_alone(self, file_id: str, pieces: Iterable[Piece]) -> None:
        for rows in self._rows((table_of(piece, file_id) for piece in pieces), [file_id]):
            self.batch.add(rows)

    def _read_together(self, table: Table) -> None:
        """Nothing is staged before it is certain that all of its files can have one reading."""
        try:
            staged = list(self._rows([table], table.files))
        except Unlike as unlike:
            for part in table.split(unlike.parts):
                self._read_together(part)
        except Refused as refused:
            self._outcomes |= {file: UserError(why) for file, why in refused.reasons.items()}
            if rest := [file for file in table.files if file not in refused.reasons]:
                self._read_together(table.of(rest))
        except UserError:
            for file_id in table.files:  # So that each message is about its own file.
                self._read_file(file_id, joiner=None)
        else:
            for rows in staged:
                self.batch.add(rows)

    def _rows(self, tables: Iterable[Table], files: Iterable[str]) -> Iterator[Rows]:
        """The rows to stage. What the files turned out to be is noted after the last."""
        names = {file: self._sources[file].name for file in files}
        found, file_bars = Found(), FileBars(self.batch.lake, self._options)
        notes: Counter[str] = Counter()
        for reading in readings(tables, self._options):
            found.note(reading)
            rows = _read(reading, names)
            notes.update(reading.notes)
            if "prices" in rows:
                yield file_bars.add(rows.pop("prices"), reading)
            yield rows
        yield from file_bars.finish(names, notes)
        self.notes.update(notes)
        self._outcomes |= dict.fromkeys(names, found)


def _read(reading: Reading, names: dict[str, str]) -> Rows:
    content = exports.content_of(reading.fields)
    if content in ("prices", "splits"):
        stated = ticker_in_name(reading.table.sheet or "") or reading.options.ticker
        tickers = {file: stated or ticker_in_name(name) for file, name in names.items()}
        return (bars.read_bars if content == "prices" else splits.read_splits)(reading, tickers)
    return posts.read_links(reading) if content == "links" else posts.read_posts(reading)
