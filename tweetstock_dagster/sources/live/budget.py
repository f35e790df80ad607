"""The cap on posts read from a source that bills for each."""

from datetime import UTC, datetime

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
        self._journal = journal
        self._settings = settings
        self._month = f"{datetime.now(UTC):%Y-%m}"
        self._before_poll = self.spent

    @property
    def spent(self) -> int:
        """Posts read this month."""
        return self._journal.state["spent"].get(self._month, 0)

    def reserve(self) -> int:
        """The size of the next page."""
        left = {
            "posts_per_month": self._settings.posts_per_month - self.spent,
            "posts_per_poll": self._settings.posts_per_poll - (self.spent - self._before_poll),
        }
        for cap, posts in left.items():
            if posts < SMALLEST_PAGE:
                raise BudgetSpentError(
                    f"Stopped at live.x.{cap}. A later poll resumes here, for as long as the "
                    "posts are under 7 days old."
                )
        size = min(LARGEST_PAGE, *left.values())
        self._add(size)
        return size

    def give_back(self, posts: int) -> None:
        self._add(-posts)

    def _add(self, posts: int) -> None:
        self._journal.state["spent"][self._month] = self.spent + posts
        self._journal.save()
