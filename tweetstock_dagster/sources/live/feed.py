"""Reading a newest-first feed without gaps, however often it is interrupted.

A sweep pages back from the newest post to where the last sweep began. What an interrupted sweep
left unread is kept as a gap. Gaps are filled after the new posts of every stream have been read.
"""

import time
from collections import deque
from collections.abc import Callable, Iterable, Iterator
from dataclasses import asdict, dataclass, replace
from datetime import timedelta
from typing import Any, NamedTuple

from tweetstock_dagster.sources.live.journal import Journal
from tweetstock_dagster.sources.live.outcome import Fetched, RefusedError


@dataclass(frozen=True)
class Cursor:
    """A sweep back to the id `done`, which has stored `count` posts from `newest` to `oldest`.

    `began_at` is its start and `done_at` that of the sweep before, in epoch seconds.
    """

    done: int | None = None
    done_at: float | None = None
    oldest: int | None = None
    newest: int | None = None
    began_at: float | None = None
    count: int = 0

    @property
    def polled_at(self) -> float:
        """The start of the sweep before, or else of this one."""
        return self.done_at or self.began_at or time.time()

    def reach(self, days: int) -> float:
        """How far back to page while there is no `done` to stop at."""
        return self.polled_at - timedelta(days).total_seconds()

    def following(self) -> Cursor:
        """The next sweep, which stops where this one began."""
        return Cursor(done=self.newest or self.done, done_at=self.began_at)


class Page(NamedTuple):
    """An answer as it came, the ids of its new posts, and whether it ends the sweep."""

    body: dict[str, Any]
    ids: list[int]
    is_last: bool


# The pages of a stream, newest first, between a cursor's `done` and `oldest`, both left out.
Pages = Callable[[str, Cursor], Iterator[Page]]


class Stream:
    """A query or symbol. `sweeps` has its gaps, oldest first, and then the sweep of new posts."""

    def __init__(self, journal: Journal, name: str) -> None:
        self.name = name
        self._journal = journal
        gaps = journal.state["gaps"].get(name, [])
        latest = journal.state["cursors"].get(name, {})
        self.sweeps = [Cursor(**cursor) for cursor in (*gaps, latest)]
        if self.sweeps[-1].oldest is not None:
            self.sweeps.append(self.sweeps[-1].following())
        self.is_up_to_date = False

    def read_new(self, pages: Pages) -> Iterator[Page]:
        self.sweeps[-1] = replace(self.sweeps[-1], began_at=time.time())
        for page in pages(self.name, self.sweeps[-1]):
            self._keep(page, place=-1)
            if page.is_last:
                self.sweeps[-1] = self.sweeps[-1].following()
                self.is_up_to_date = True
            self._save()
            yield page

    def fill_gaps(self, pages: Pages) -> Iterator[Page]:
        for gap in reversed(self.sweeps[:-1]):
            for page in pages(self.name, gap):
                self._keep(page, place=-2)
                if page.is_last:
                    del self.sweeps[-2]
                self._save()
                yield page

    def drop_gaps(self, below: int) -> None:
        """Gives up the gaps that lie wholly below an id."""
        self.sweeps = [s for s in self.sweeps if s.oldest is None or s.oldest > below]
        self._save()

    def _keep(self, page: Page, place: int) -> None:
        if page.ids:
            self._journal.keep(page.body)
            cursor = self.sweeps[place]
            self.sweeps[place] = replace(
                cursor,
                oldest=min(page.ids),
                newest=cursor.newest or max(page.ids),
                count=cursor.count + len(page.ids),
            )

    def _save(self) -> None:
        *gaps, latest = map(asdict, self.sweeps)
        self._journal.state["gaps"][self.name] = gaps
        self._journal.state["cursors"][self.name] = latest
        self._journal.save()


def open_streams(journal: Journal, names: Iterable[str]) -> list[Stream]:
    """The one that has waited longest comes first, as an allowance may not stretch to all."""
    streams = [Stream(journal, name) for name in dict.fromkeys(names)]
    return sorted(streams, key=lambda stream: stream.sweeps[-1].done_at or 0)


def read_streams(journal: Journal, streams: list[Stream], pages: Pages, summary: Fetched) -> None:
    try:
        _in_turns({stream.name: stream.read_new(pages) for stream in streams}, summary)
        _in_turns({s.name: s.fill_gaps(pages) for s in streams if s.is_up_to_date}, summary)
    finally:
        journal.ingest()


def _in_turns(readers: dict[str, Iterator[Page]], summary: Fetched) -> None:
    """Takes a page of each stream in turn, so that a busy one cannot use up the whole allowance."""
    turns = deque(readers.items())
    while turns:
        name, reader = turns.popleft()
        try:
            page = next(reader, None)
        except RefusedError as error:
            summary.failed[name] = str(error)
            continue
        if page is not None:
            summary.posts += len(page.ids)
            turns.append((name, reader))
