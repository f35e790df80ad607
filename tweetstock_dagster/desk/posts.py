"""A session's posts, about one ticker or all, a page at a time."""

from dataclasses import dataclass
from datetime import date

import polars as pl

from tweetstock_dagster.desk import terms
from tweetstock_dagster.desk.views import Snapshot

KEPT, EXCLUDED = "kept", "excluded"
ORDERS = {
    "strongest": "abs(sswn) desc",
    "bullish": "sswn desc",
    "bearish": "sswn",
    "newest": "created_at desc",
    "oldest": "created_at",
}
_CHOSEN = (
    "from session_tweets where session = $day and ($ticker::varchar is null or ticker = $ticker)"
)
_KIND = f"coalesce(exclusion_reason, '{KEPT}')"


@dataclass(frozen=True)
class Posts:
    """A post that names several tickers counts once for each."""

    snapshot: Snapshot
    day: date
    ticker: str | None

    def kinds(self) -> pl.DataFrame:
        """The `posts` and `mood` of each `kind`: `KEPT`, or a reason for exclusion."""
        return self._select(f"""
            select {_KIND} as kind, count(*) as posts, avg(sswn) as mood {_CHOSEN}
            group by kind order by posts desc, kind
        """)

    def page(self, kind: str, order: str, rows: slice) -> pl.DataFrame:
        """Rows of `session_tweets` with their text. `EXCLUDED` stands for every reason."""
        mentions = self._select(
            f"""
            select post_id, ticker, created_at, author, exclusion_reason, matched_by, sswn
            {_CHOSEN} and if($kind = '{EXCLUDED}', exclusion_reason is not null, {_KIND} = $kind)
            order by {ORDERS[order]}, post_id, ticker limit $count offset $skipped
            """,
            kind=kind,
            count=rows.stop - rows.start,
            skipped=rows.start,
        )
        return terms.with_text(self.snapshot, mentions)

    def _select(self, query: str, **parameters: object) -> pl.DataFrame:
        return self.snapshot.select(query, day=self.day, ticker=self.ticker, **parameters)
