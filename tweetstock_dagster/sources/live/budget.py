"""The caps on posts read from a source that bills for each."""

import time
from calendar import monthrange
from datetime import UTC, datetime, timedelta

from tweetstock_dagster.settings.live import XSettings
from tweetstock_dagster.sources.live.journal import Journal

SMALLEST_PAGE, LARGEST_PAGE = 10, 100


class BudgetSpentError(Exception):
    """Even the smallest page could pass a cap."""


class Budget:
    """Counts a whole page before it is asked for, and gives back what did not come.

    So a request whose answer is lost, to a kill or a dropped connection, still counts.
    """

    def __init__(self, journal: Journal, settings: XSettings) -> None:
        now = datetime.fromtimestamp(time.time(), UTC)
        self._journal = journal
        self._month = f"{now:%Y-%m}"
        caps = {
            "live.x.posts_per_month": settings.posts_per_month,
            "today's share of live.x.posts_per_month": _paced(settings.posts_per_month, now),
            "live.x.posts_per_poll": self.spent + settings.posts_per_poll,
        }
        self._cap, self._ceiling = min(caps.items(), key=lambda cap: cap[1])
        # Small enough that every query gets a page.
        share = (self._ceiling - self.spent) // len(set(settings.queries))
        self._page = min(max(share, SMALLEST_PAGE), LARGEST_PAGE)

    @property
    def spent(self) -> int:
        """Posts read this month."""
        return self._journal.state["spent"].get(self._month, 0)

    def reserve(self) -> int:
        """The size of the next page."""
        size = min(self._page, self._ceiling - self.spent)
        if size < SMALLEST_PAGE:
            raise BudgetSpentError(
                f"Stopped at {self._cap}. Later polls read new posts first, and then what was "
                "skipped, for as long as it is under 7 days old."
            )
        self._add(size)
        return size

    def give_back(self, posts: int) -> None:
        self._add(-posts)

    def _add(self, posts: int) -> None:
        self._journal.state["spent"][self._month] = self.spent + posts
        self._journal.save()


def _paced(posts_per_month: int, now: datetime) -> int:
    """What may be spent by now: the share of the month that has passed, and one day more."""
    passed = now - datetime(now.year, now.month, 1, tzinfo=UTC)
    share = (passed + timedelta(days=1)) / timedelta(days=monthrange(now.year, now.month)[1])
    return max(int(posts_per_month * share), SMALLEST_PAGE)
