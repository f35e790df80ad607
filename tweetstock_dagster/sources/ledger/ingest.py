"""Taking in files: which are new, and one commit for all of them."""

import shutil
from collections.abc import Callable, Iterable, Iterator
from dataclasses import dataclass, field
from functools import partial
from pathlib import Path

import polars as pl

from tweetstock_dagster.errors import UserError
from tweetstock_dagster.lake.store import Lake
from tweetstock_dagster.market.symbols import parse_ticker
from tweetstock_dagster.parallel import THREADS, map_tasks
from tweetstock_dagster.pulse import Pulse
from tweetstock_dagster.sources.files import streams
from tweetstock_dagster.sources.files.walk import Problem, Source, Walk, as_paths
from tweetstock_dagster.sources.formats.exports import plain
from tweetstock_dagster.sources.formats.tickers import ticker_in_name
from tweetstock_dagster.sources.ledger import integrity, staging, tasks
from tweetstock_dagster.sources.ledger.batch import Batch, Entry
from tweetstock_dagster.sources.ledger.parse import Found, Job
from tweetstock_dagster.sources.ledger.summary import Summary
from tweetstock_dagster.sources.ledger.tables import USABLE_ROWS
from tweetstock_dagster.sources.options import Options

_ALL_REJECTED = (USABLE_ROWS == 0) & (pl.col("rejected") > 0)


@dataclass
class _Names:
    """The tickers in the files' names, and the files that the lake has in some reading."""

    symbols: set[str] = field(default_factory=set)
    read_before: set[str] = field(default_factory=set)


def ingest(
    lake: Lake,
    paths: Iterable[Path | str],
    options: Options | None = None,
    say: Callable[[str], None] = lambda message: None,
) -> Summary:
    """Takes in files, folders and archives in one commit. A bad file is in `Summary.failed`."""
    batch = Batch(lake)
    return _ingest(batch, Walk(batch.spool, lake.root)(as_paths(paths)), options or Options(), say)


def ingest_bytes(lake: Lake, name: str, data: bytes, options: Options | None = None) -> Summary:
    """Takes in one file's content, such as the pages that an API returned."""
    return _ingest(Batch(lake), [Source(name, data, named=True)], options or Options())


def _ingest(
    batch: Batch,
    sources: Iterable[Source | Problem],
    options: Options,
    say: Callable[[str], None] = lambda message: None,
) -> Summary:
    lake, summary = batch.lake, Summary()
    with Pulse(say, "Opening the ledger") as pulse:
        ledger = staging.ledger(lake).remove(_ALL_REJECTED | staging.SAVED_OVER)
        ledger = staging.intact(lake, ledger)
        entries = _stage(batch, ledger, sources, options, summary, pulse)
        pulse.step = lambda: "Listing the files in the ledger"
        listed = batch.commit(entries)
        pulse.step = lambda: "Counting the new rows and the duplicates"
        summary.count(lake, listed, ledger)
        ours = pl.col("file_id").is_in([entry.file_id for entry in entries])
        summary.problems += _all_rejected(lake, staging.ledger(lake).filter(ours, _ALL_REJECTED))
    return summary


def _stage(
    batch: Batch,
    ledger: pl.DataFrame,
    sources: Iterable[Source | Problem],
    options: Options,
    summary: Summary,
    pulse: Pulse,
) -> list[Entry]:
    """Reads the new files into the batch, and gives those that the ledger is to list."""
    files: dict[str, tuple[Entry, Found]] = {}
    names = _Names()
    pulse.step = lambda: _read_so_far(len(files) + summary.known + len(summary.problems), batch)
    try:
        jobs = _new_jobs(ledger, sources, options, summary, names)
        task = partial(tasks.run, batch=batch.fork(), options=options)
        for parsed in map_tasks(task, tasks.grouped(jobs), batch.lake.settings, THREADS):
            batch.add(parsed.rows)
            summary.notes.update(parsed.notes)
            for fault in parsed.problems:
                if fault.name in names.read_before and options == Options():
                    summary.known += 1  # It needed options, and was given them then.
                else:
                    summary.problems.append(fault)
            for entry, found in parsed.files:
                # Under another name, the same prices are another ticker's, and posts are a copy.
                key = entry.file_id if found.has_prices else entry.content_hash
                summary.known += key in files
                files.setdefault(key, (entry, found))
        if files and not (summary.known or summary.failed):
            _check_map(options, (found for _, found in files.values()))
        batch.flush()
    except BaseException:
        batch.discard()
        raise
    tasks.PARSERS.stop()
    shutil.rmtree(batch.spool, ignore_errors=True)
    entries = []
    for entry, found in files.values():
        if problem := _other_security(entry, found, names.symbols):
            summary.problems.append(problem)
        else:
            entries.append(entry)
    return entries


def _read_so_far(files: int, batch: Batch) -> str:
    """Within one large file, only the size of its staged rows shows progress."""
    megabytes = sum(integrity.sizes(batch.folder).values()) / 1e6
    return f"Reading: {files:,} files done, {megabytes:,.0f} MB staged"


def _all_rejected(lake: Lake, entries: pl.DataFrame) -> Iterator[Problem]:
    """Each file's commonest reason, with the first row that has it."""
    reasons = (
        staging.scan(lake, "rejected", entries)
        .sort("line")
        .group_by("file_id", "reason")
        .agg(pl.len(), pl.first("line", "content"))
        .sort("len", "line", descending=[True, False])
        .unique("file_id", keep="first")
    )
    files = entries.join(reasons.collect(), on="file_id", maintain_order="left")
    for file, reason, line, content in files.select("file", "reason", "line", "content").rows():
        example = f"Line {line} is {(content or '')[:80]!r}"
        yield Problem(file, f"Every row was rejected, most often for this: {reason}. {example}.")


def _check_map(options: Options, found: Iterable[Found]) -> None:
    """One `--map` serves many files, so only all of them together show a mistyped column."""
    used = {column for each in found for column in each.columns}
    for column in options.columns.values():
        if column and plain(column) not in used:
            raise UserError(f"No file has the column {column!r} that --map names.")


def _other_security(entry: Entry, found: Found, symbols: set[str]) -> Problem | None:
    """`--ticker` overrules a file's name, but never makes one security of several named files."""
    name = ticker_in_name(entry.file) or ""
    overruled = entry.named_ticker and found.has_prices and not found.has_tickers
    if (
        overruled
        and name in symbols
        and len(symbols) > 1
        and parse_ticker(name) != entry.named_ticker
    ):
        fix = "Leave out --ticker, or ingest it alone."
        return Problem(entry.file, f"Its name says {name}, not {entry.named_ticker}. {fix}")
    return None


def _new_jobs(
    ledger: pl.DataFrame,
    sources: Iterable[Source | Problem],
    options: Options,
    summary: Summary,
    names: _Names,
) -> Iterator[Job]:
    """The files not read before with these options. Fills in `names` as it goes."""
    alike = ledger.filter(
        pl.col("named_ticker").eq_missing(options.ticker), options=options.reading
    )
    seen = {*ledger["file_id"], *alike.remove(staging.HAS_BARS_OR_SPLITS)["content_hash"]}
    read = set(ledger.select("file", "content_hash").rows())
    stated = f"{options.ticker} {options.reading}"
    for source in sources:
        if isinstance(source, Problem):
            summary.problems.append(source)
            continue
        content_hash, symbol = streams.digest(source.content), ticker_in_name(source.name)
        if symbol and symbol.isupper():
            names.symbols.add(symbol)
        if (source.name, content_hash) in read:
            names.read_before.add(source.name)
        file_id = streams.digest(f"{content_hash} {stated} {symbol}".encode())
        if file_id in seen or content_hash in seen:
            summary.known += 1
        else:
            seen.add(file_id)
            yield Job(source, file_id, content_hash)
