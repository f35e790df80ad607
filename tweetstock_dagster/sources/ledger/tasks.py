"""An ingest's files in tasks of like size, and where each task is parsed."""

from collections.abc import Iterable, Iterator
from pathlib import Path
from typing import NamedTuple

from tweetstock_dagster.parallel import THREADS
from tweetstock_dagster.sources.files import Reader, limits, streams
from tweetstock_dagster.sources.files.streams import Content
from tweetstock_dagster.sources.ledger.batch import Batch
from tweetstock_dagster.sources.ledger.parse import Job, Parsed, parse
from tweetstock_dagster.sources.options import Options
from tweetstock_dagster.workers import Pool

TASK_BYTES = 48 * limits.MIB
_FILE_BYTES = 16_384  # Opening a file takes as long as parsing this much.
PARSERS = Pool(THREADS)
# In a worker, by their options. A reader gets quicker as it learns the files' keys.
_READERS: dict[str, Reader] = {}


class Task(NamedTuple):
    jobs: list[Job]
    is_last: bool


def grouped(jobs: Iterable[Job]) -> Iterator[Task]:
    waiting: list[Job] = []
    size = 0
    for job in jobs:
        if size >= TASK_BYTES:
            yield Task(waiting, is_last=False)
            waiting, size = [], 0
        waiting.append(job)
        size += _FILE_BYTES + streams.size(job.source.content)
    if waiting:
        yield Task(waiting, is_last=True)


def run(task: Task, batch: Batch, options: Options) -> Parsed:
    """The last task, which may be the only one, needs no process: this one is free by then."""
    jobs = task.jobs
    if not task.is_last:
        # A worker reads a file far sooner than it is sent one.
        paths = [job.source.path if isinstance(job.source.content, bytes) else None for job in jobs]
        light = [_holding(job, b"") if path else job for job, path in zip(jobs, paths, strict=True)]
        if parsed := PARSERS.call(_read_and_parse, light, paths, batch, options):
            return parsed
    return parse(jobs, batch, options)


def _read_and_parse(
    jobs: list[Job], paths: list[Path | None], batch: Batch, options: Options
) -> Parsed | None:
    """None if a file is no longer the one that was hashed."""
    for place, path in enumerate(paths):
        if path:
            try:
                content = path.read_bytes()
            except OSError:
                return None
            if streams.digest(content) != jobs[place].content_hash:
                return None
            jobs[place] = _holding(jobs[place], content)
    return parse(jobs, batch, options, _READERS.setdefault(options.reading, Reader(options)))


def _holding(job: Job, content: Content) -> Job:
    return job._replace(source=job.source._replace(content=content))
