"""How far each ticker's attention and mood are from its own usual, in standard deviations."""

import polars as pl

from tweetstock_dagster.desk.period import MIN_SESSIONS, Period

# Beyond chance, even a steady feed's count varies by this share from one session to the next.
_DRIFT = 0.2
# An earlier session with over this many times the median is a spike. It is left out of the usual
# count, and capped in the spread, so that one spike hides no other.
_SPIKE = 3
# A mood is worked out as if this many more posts had the usual one.
_PRIOR_POSTS = 10
# The least that a mood is taken to vary between sessions.
_MOOD_SPREAD = 0.1
# A fall in attention is seldom news, and may be the collector's doing, so it counts for less.
_QUIET_WEIGHT = 0.5
_MEASURES = ("unusual", "attention_z", "mood_z", "usual_posts", "usual_mood")


def steadied(count: pl.Expr) -> pl.Expr:
    """A count on a scale where its noise is about 1 at any level.

    It is Anscombe's transform for a negative binomial: a square root where posts are few and
    chance rules, and a logarithm where they are many.
    """
    return 2 / _DRIFT * (_DRIFT * (count + 1).sqrt()).arcsinh()


def ranked(period: Period, tickers: pl.DataFrame) -> pl.DataFrame:
    """A row for each of the `tickers`, the most unusual first."""
    kept = period.posts.filter("is_kept")
    totals = kept.group_by("ticker", "session").agg(
        posts=pl.len().cast(pl.Int64), sum=pl.sum("sswn")
    )
    own = totals.filter(session=period.session.day).drop("session")
    usual = _usual(totals, tickers, period.earlier)
    posts, attention = pl.col("posts"), pl.col("attention_z")
    weighed = pl.max_horizontal(attention, -_QUIET_WEIGHT * attention)
    rows = (
        tickers.join(own, "ticker", "left")
        .join(usual, "ticker", "left")
        .with_columns(pl.col("posts", "sum").fill_null(0))
        .with_columns(
            mood=pl.when(posts > 0).then(pl.col("sum") / posts),
            attention_z=_attention(posts) / pl.col("attention_spread"),
            mood_z=_mood() / pl.col("mood_spread"),
        )
        .with_columns(unusual=(weighed**2 + pl.col("mood_z") ** 2).sqrt())
    )
    if period.is_down:
        rows = _without(rows, "posts", "mood", *_MEASURES)
    elif len(period.earlier) < MIN_SESSIONS:
        rows = _without(rows, *_MEASURES)
    return (
        rows.select("ticker", *_MEASURES[:3], "posts", "usual_posts", "mood", "usual_mood")
        .with_columns(pl.col(pl.Float64).round(6) + 0.0)
        .sort("unusual", "posts", "ticker", descending=[True, True, False], nulls_last=True)
    )


def _usual(totals: pl.DataFrame, tickers: pl.DataFrame, earlier: pl.DataFrame) -> pl.DataFrame:
    """Each ticker's usual count and mood, and how much each has varied."""
    posts = pl.col("posts")
    ceiling = _SPIKE * (posts.median().over("ticker") + 1)
    # A ticker with few posts leans on the mood of the whole feed.
    mood_of_all = pl.sum("sum") / posts.sum().clip(1)
    mood = (pl.col("sum").sum().over("ticker") + _PRIOR_POSTS * mood_of_all) / (
        posts.sum().over("ticker") + _PRIOR_POSTS
    )
    return (
        tickers.join(earlier, how="cross")
        .join(totals, ["ticker", "session"], "left")
        .with_columns(pl.col("posts", "sum").fill_null(0))
        .with_columns(capped=pl.min_horizontal(posts, ceiling), usual_mood=mood)
        .with_columns(usual_posts=posts.filter(posts == pl.col("capped")).mean().over("ticker"))
        .with_columns(attention=_attention(pl.col("capped")) ** 2, mood=_mood() ** 2)
        .group_by("ticker")
        .agg(
            pl.first("usual_posts", "usual_mood"),
            attention_spread=pl.mean("attention").sqrt().clip(1),
            mood_spread=pl.mean("mood").sqrt().clip(_MOOD_SPREAD),
        )
    )


def _attention(posts: pl.Expr) -> pl.Expr:
    return steadied(posts) - steadied(pl.col("usual_posts"))


def _mood() -> pl.Expr:
    """The mood less the usual one, shrunk towards 0 where posts are few."""
    posts = pl.col("posts")
    return (pl.col("sum") - posts * pl.col("usual_mood")) / (posts + _PRIOR_POSTS)


def _without(rows: pl.DataFrame, *names: str) -> pl.DataFrame:
    return rows.with_columns(pl.lit(None, rows.schema[name]).alias(name) for name in names)
