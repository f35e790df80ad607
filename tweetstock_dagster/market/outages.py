"""When the feed of posts was down. Each session is judged from itself and the ones before it."""

from collections import deque
from collections.abc import Iterable, Iterator, Sequence
from statistics import median

import polars as pl

from tweetstock_dagster.settings.features import MarketSettings

# The usual number of posts is the median of this many sessions in which the feed was up.
USUAL_SESSIONS = 60
# A feed that keeps a level for this many sessions has settled at it.
SETTLED_SESSIONS = 10
# A level that was usual over so many sessions is one at which the feed can work.
HELD_SESSIONS = 20
# Whatever comes after so many sessions with no posts is a new feed.
ENDED_SESSIONS = 250


def feed_status(
    times: pl.DataFrame, calendar: pl.DataFrame, market: MarketSettings
) -> pl.DataFrame:
    """Rows of `feed_sessions` for a calendar that starts with the first post's session.

    Each row of `times` is a post in a `session`, or as many posts as its `posts` column says.
    """
    size = pl.sum("posts") if "posts" in times.columns else pl.len()
    feed = calendar.join(
        times.group_by("session").agg(posts=size), on="session", how="left", maintain_order="left"
    ).with_columns(pl.col("posts").fill_null(0))
    schema = {"usual_posts": pl.Float64, "feed_down": pl.Boolean}
    return feed.hstack(pl.DataFrame(list(_judge(feed["posts"], market)), schema, orient="row"))


def _judge(counts: Iterable[int], market: MarketSettings) -> Iterator[tuple[float | None, bool]]:
    """For each session, the usual number of posts before it, and whether the feed was down."""
    working: deque[int] = deque(maxlen=USUAL_SESSIONS)
    recent: deque[int] = deque(maxlen=SETTLED_SESSIONS)
    # The unbroken run of sessions with far fewer posts than usual that ends with this one.
    lull: list[int] = []
    held: set[float] = set()
    down = False
    for posts in counts:
        recent.append(posts)
        if posts and len(working) < SETTLED_SESSIONS and len(lull) >= USUAL_SESSIONS:
            # A few sessions long ago were no feed, and say nothing of this one's level.
            working.clear()
        usual = median(working) if working else None
        if usual and len(working) >= HELD_SESSIONS:
            held.add(usual)
        due = max(usual or 0, 1)
        if usual is None or posts >= market.outage_share * due:
            if not down:
                # A lull that ends before it is an outage was only a quiet spell.
                working.extend(lull)
            working.append(posts)
            lull, down = [], False
        elif _has_settled_lower(recent, lull, held, due, market):
            working = deque(recent, maxlen=USUAL_SESSIONS)
            lull, down = [], False
        else:
            lull.append(posts)
            # One quiet session shows that a busy feed is down. A thin feed takes several.
            down = len(lull) * due >= market.outage_min_median
            if posts and len(working) < SETTLED_SESSIONS:
                # A new feed's first sessions may be a burst, which must not set its level for good.
                working.append(posts)
        yield usual, down


def _has_settled_lower(
    recent: Sequence[int], lull: Sequence[int], held: set[float], due: float, market: MarketSettings
) -> bool:
    """Whether the recent sessions are a working feed of their own, far under the usual level.

    A trickle is not, unless the feed has worked at about that level before, or had ended.
    """
    level, share = median(recent), market.outage_share
    is_steady = min(recent) > share * level and level > share * max(recent)
    if len(recent) < SETTLED_SESSIONS or not is_steady or level >= share * due:
        return False
    is_known = any(earlier / 2 <= level <= earlier * 2 for earlier in held)
    return level >= market.outage_min_median or is_known or lull.count(0) >= ENDED_SESSIONS
