"""The sessions that had no feed, as seen with hindsight.

A stray post looks like the start of a feed until no more follow, and the start of a thin feed's
outage looks like a quiet day. So this chooses the sessions to train and test on, and is never a
feature.
"""

import polars as pl

OUTAGE, STRAY, SILENCE = REASONS = ("outage", "stray", "silence")
# A post belongs to a feed if some stretch of sessions around it has posts in enough of them.
STRETCH_SESSIONS = 20
MIN_SESSIONS_WITH_POSTS = 5


def find_gaps(feed: pl.DataFrame) -> pl.DataFrame:
    """The rows of `feed_sessions` that had no feed, each with a `reason`."""
    posts = pl.col("posts")
    with_posts = (posts > 0).cast(pl.Int64).rolling_sum(STRETCH_SESSIONS, min_samples=1)
    best_stretch = with_posts.reverse().rolling_max(STRETCH_SESSIONS, min_samples=1).reverse()
    is_alone = (posts > 0) & (best_stretch < MIN_SESSIONS_WITH_POSTS)
    # Where most posts are alone, the feed is simply that sparse, and none is a stray.
    is_stray = is_alone & (posts.filter(is_alone).sum() < posts.sum() / 2)

    # Null for a session with no posts and no outage, which its neighbours decide.
    is_gap = pl.when(is_stray | pl.col("feed_down")).then(True).when(posts > 0).then(False)
    reason = (
        pl.when(is_stray)
        .then(pl.lit(STRAY))
        .when("feed_down")
        .then(pl.lit(OUTAGE))
        .when(is_gap.forward_fill() | is_gap.backward_fill())
        .then(pl.lit(SILENCE))
    )
    return feed.sort("session").with_columns(reason=reason).drop_nulls("reason")
