"""Reading a newest-first feed without gaps, however often it is interrupted.

A sweep pages back from the newest post to where the last sweep began. Its start becomes the new
boundary only once it is finished; until then, the cursor says how far back it has come.
"""

import time
from collections import deque
from collections.abc import Callable, Iterable, Iterator
from dataclasses import asdict, dataclass, replace
from datetime import timedelta
from typing import Any, NamedTuple

from tweetstock_dagster.sources.live.journal import Journal
from tweetstock_dagster.sources.live.outcome import RefusedError, Summary


@dataclass(frozen=True)
class Cursor:
    """All posts up to the id `done` are stored, and so are those from `oldest` to `newest`.

    `done_at` and `began_at` are the starts, in epoch seconds, of the last finished sweep and of
    the unfinished one.
    """

    done: int | None = None
    done_at: float | None = None
    oldest: int | None = None
    newest: int | None = None
    began_at: float | None = None

    @property
    def polled_at(self) -> float:
        """The start of the last finished sweep, or else of the first."""
        return self.done_at or self.began_at or time.time()

    def reach(self, days: int) -> float:
        """How far back to page while there is no `done` to stop at."""
        return self.polled_at - timedelta(days).total_seconds()


class Page(NamedTuple):
    """An answer as it came, and the ids of its posts."""

    body: dict[str, Any]
    ids: list[int]


# The pages of a stream, newest first, between a cursor's `done` and `oldest`, both left out.
Pages = Callable[[str, Cursor], Iterator[Page]]


def read_streams(journal: Journal, streams: Iterable[str], pages: Pages, summary: Summary) -> None:
    """Takes a page of each stream in turn, so that a busy one cannot use up the whole allowance."""
    turns = deque((name, _follow(journal, name, pages)) for name in dict.fromkeys(streams))
    try:
        while turns:
            name, stream = turns.popleft()
            try:
                page = next(stream, None)
            except RefusedError as error:
                summary.failed[name] = str(error)
                continue
            if page is not None:
                summary.posts += len(page.ids)
                turns.append((name, stream))
    finally:
        journal.ingest()


def _follow(journal: Journal, name: str, pages: Pages) -> Iterator[Page]:
    """Finishes an interrupted sweep, then sweeps what is new."""
    if _cursor(journal, name).oldest is not None:
        yield from _sweep(journal, name, pages)
    yield from _sweep(journal, name, pages)


def _sweep(journal: Journal, name: str, pages: Pages) -> Iterator[Page]:
    cursor = _cursor(journal, name)
    cursor = replace(cursor, began_at=cursor.began_at or time.time())
    for page in pages(name, cursor):
        if page.ids:
            journal.keep(page.body)
            cursor = replace(cursor, oldest=min(page.ids), newest=cursor.newest or max(page.ids))
            _save(journal, name, cursor)
        yield page
    _save(journal, name, Cursor(cursor.newest or cursor.done, cursor.began_at))


def _cursor(journal: Journal, name: str) -> Cursor:
    return Cursor(**journal.state["cursors"].get(name, {}))


def _save(journal: Journal, name: str, cursor: Cursor) -> None:
    journal.state["cursors"][name] = asdict(cursor)
    journal.save()
