"""Taking in files and frames, and undoing it."""

import hashlib
import os
import shutil
from collections.abc import Callable, Iterable, Iterator
from functools import partial
from pathlib import Path

import polars as pl
import xxhash

from tweetstock_dagster.errors import UserError
from tweetstock_dagster.lake.store import Lake
from tweetstock_dagster.lake.tables.sources import INGESTED_FILES
from tweetstock_dagster.market.prices import impossible
from tweetstock_dagster.market.symbols import parse_ticker
from tweetstock_dagster.parallel import THREADS, map_tasks
from tweetstock_dagster.sources import limits, staging
from tweetstock_dagster.sources.bars import ticker_in_name
from tweetstock_dagster.sources.batch import Batch, Entry, sync_rejected
from tweetstock_dagster.sources.formats import plain
from tweetstock_dagster.sources.options import Options
from tweetstock_dagster.sources.parse import Found, Job, Parsed, parse
from tweetstock_dagster.sources.readers import streams
from tweetstock_dagster.sources.staging import Rows
from tweetstock_dagster.sources.summary import Summary
from tweetstock_dagster.sources.walk import Problem, Source, Walk
from tweetstock_dagster.workers import in_worker

TASK_BYTES = 48 * limits.MIB
_USABLE_ROWS = pl.sum_horizontal("posts", "prices", "labels", "links")
_ALL_REJECTED = (_USABLE_ROWS == 0) & (pl.col("rejected") > 0)


def ingest(
    lake: Lake,
    paths: Iterable[Path | str],
    options: Options | None = None,
    progress: Callable[[int], None] = lambda files: None,
) -> Summary:
    """Takes in files, folders and archives in one commit. A bad file is in `Summary.failed`."""
    batch = Batch(lake)
    sources = Walk(batch.spool, lake.root)(map(Path, paths))
    return _ingest(batch, sources, options or Options(), progress)


def ingest_bytes(lake: Lake, name: str, data: bytes, options: Options | None = None) -> Summary:
    """Takes in one file's content, such as the pages that an API returned."""
    source = Source(name, data, named=True)
    return _ingest(Batch(lake), [source], options or Options(), lambda files: None)


def _ingest(
    batch: Batch,
    sources: Iterable[Source | Problem],
    options: Options,
    progress: Callable[[int], None],
) -> Summary:
    lake, summary = batch.lake, Summary()
    files: dict[str, tuple[Entry, Found]] = {}
    symbols: set[str] = set()
    try:
        tasks = _tasks(_new_jobs(lake, sources, options, summary, symbols))
        task = partial(_parse, batch=batch.fork(), options=options)
        for parsed in map_tasks(task, tasks, lake.settings, THREADS):
            batch.add(parsed.rows)
            summary.problems += parsed.problems
            for entry, found in parsed.files:
                # Under another name, the same prices are another ticker's, and posts are a copy.
                key = entry.file_id if found.has_prices else entry.content_hash
                summary.known += key in files
                files.setdefault(key, (entry, found))
            progress(len(files))
        if files and not (summary.known or summary.failed):
            _check_map(options, (found for _, found in files.values()))
        batch.flush()
    except BaseException:
        batch.discard()
        raise
    shutil.rmtree(batch.spool, ignore_errors=True)
    entries = []
    for entry, found in files.values():
        if problem := _other_security(entry, found, symbols):
            summary.problems.append(problem)
        else:
            entries.append(entry)
    summary.count(lake, batch.commit(entries))
    ours = pl.col("file_id").is_in([entry.file_id for entry in entries])
    for file in staging.ledger(lake).filter(ours, _ALL_REJECTED)["file"]:
        summary.problems.append(Problem(file, "Every row was rejected: rejected_rows says why."))
    return summary


def _parse(jobs: list[Job], batch: Batch, options: Options) -> Parsed:
    """A task that is not full is the last, and perhaps the only one: too little for a process."""
    if sum(streams.size(job.source.content) for job in jobs) < TASK_BYTES:
        return parse(jobs, batch, options)
    jobs = [job._replace(source=job.source.by_path()) for job in jobs]
    return in_worker(parse, jobs, batch, options)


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
    lake: Lake,
    sources: Iterable[Source | Problem],
    options: Options,
    summary: Summary,
    symbols: set[str],
) -> Iterator[Job]:
    """The files not read before with these options. `symbols` gets the tickers in all names."""
    ledger = staging.ledger(lake).remove(_ALL_REJECTED)
    alike = ledger.filter(
        pl.col("named_ticker").eq_missing(options.ticker), options=options.reading
    )
    seen = {*ledger["file_id"], *alike.filter(prices=0)["content_hash"]}
    stated = f"{options.ticker} {options.reading}"
    for source in sources:
        if isinstance(source, Problem):
            summary.problems.append(source)
            continue
        content_hash, symbol = _hash(source.content), ticker_in_name(source.name)
        if symbol and symbol.isupper():
            symbols.add(symbol)
        file_id = _hash(f"{content_hash} {stated} {symbol}".encode())
        if file_id in seen or content_hash in seen:
            summary.known += 1
        else:
            seen.add(file_id)
            yield Job(source, file_id, content_hash)


def _hash(content: streams.Content) -> str:
    if isinstance(content, bytes):
        return xxhash.xxh3_128_hexdigest(content)
    with content.open("rb") as file:
        return hashlib.file_digest(file, xxhash.xxh3_128).hexdigest()


def _tasks(jobs: Iterable[Job]) -> Iterator[list[Job]]:
    task: list[Job] = []
    size = 0
    for job in jobs:
        task.append(job)
        size += streams.size(job.source.content)
        if size >= TASK_BYTES:
            yield task
            task, size = [], 0
    if task:
        yield task


def ingest_frames(
    lake: Lake,
    name: str,
    posts: pl.DataFrame | None = None,
    prices: pl.DataFrame | None = None,
    labels: pl.DataFrame | None = None,
) -> bool:
    """Stages frames as one ledger entry, and says whether they were new.

    Columns are those of `raw_tweets`, `prices` and `staging.labels`. Optional ones may be absent.
    """
    given: Rows = {}
    if posts is not None:
        given["posts"] = staging.conform("posts", posts).with_columns(
            pl.col("is_repost").fill_null(False), trusted_id=pl.col("post_id").is_not_null()
        )
    if prices is not None:
        given["prices"] = staging.conform("prices", prices).with_columns(line=pl.row_index() + 1)
        bar = pl.format("{} {}", "ticker", "session")
        given["rejected"] = (
            given["prices"].select("line", reason=impossible(), content=bar).drop_nulls("reason")
        )
    if labels is not None:
        given["labels"] = staging.conform("labels", labels)
    content = "".join(frame.write_ndjson() for frame in given.values())
    if not content:
        return False
    file_id, batch = _hash(content.encode()), Batch(lake)
    batch.add({kind: frame.with_columns(file_id=pl.lit(file_id)) for kind, frame in given.items()})
    return not batch.commit([Entry(file_id, name, "frames", file_id)]).is_empty()


def undo(lake: Lake, paths: Iterable[Path | str]) -> list[str]:
    """Takes files out of the lake, and returns their names. A folder or archive means all in it."""
    file = pl.col("file")
    with lake.lock():
        ledger, chosen = staging.ledger(lake), pl.lit(False)
        for path in paths:
            full = Path(path).expanduser().absolute()
            names = {str(path), str(full.resolve()), str(full.parent.resolve() / full.name)}
            match = pl.any_horizontal((file == n) | file.str.starts_with(f"{n}/") for n in names)
            if ledger.filter(match).is_empty():
                raise UserError(
                    f"Nothing was taken in from {path}. To see what was: "
                    'tweetstock sql "select file from ingested_files".'
                )
            chosen |= match
        return take_out(lake, chosen)


def take_out(lake: Lake, chosen: pl.Expr) -> list[str]:
    """Takes out the files whose rows of the ledger match, and returns their names."""
    with lake.lock():
        ledger = staging.ledger(lake)
        removed, kept = ledger.filter(chosen), ledger.remove(chosen)
        lake.write(INGESTED_FILES, kept)
        sync_rejected(lake, kept)
        for batch in removed["batch"].unique():
            os.utime(staging.folder(lake, batch))  # A run may still be reading it: see `sweep`.
    return removed["file"].sort().to_list()
