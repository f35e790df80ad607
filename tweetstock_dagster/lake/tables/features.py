"""From cleaned posts to daily sentiment."""

import polars as pl

from tweetstock_dagster.lake.contract import (
    CREATED_AT,
    POST_ID,
    SESSION,
    TICKER,
    UTC,
    Column,
    Contract,
)

SCORERS = ("vader", "swn", "sswn")
# The key of the daily tables, and the suffixes of a feature's three sessions, oldest first.
KEY = ("ticker", "session")
LAGS = ("_lag2", "_lag1", "")
KEPT = pl.col("exclusion_reason").is_null()

EXCLUSION_REASON = Column(
    "exclusion_reason",
    pl.String,
    "Why the post is left out of the features; null when it is kept.",
    values=("language", "cashtag_stuffing", "duplicate", "template_spam"),
)
CUTOFF = Column("cutoff", UTC, "The last moment that belongs to the session.", required=True)

CLEAN_TWEETS = Contract(
    "clean_tweets",
    "One row per post: its words, and whether it is excluded.",
    (
        POST_ID,
        CREATED_AT,
        Column("tokens", pl.List(pl.String), "Lower-case words, unstemmed.", required=True),
        Column("stems", pl.List(pl.String), "Porter stems without stop words.", required=True),
        Column("cashtags", pl.List(pl.String), "The symbols of its cashtags.", required=True),
        Column("copy_of", pl.String, "For a duplicate, the earliest post in reach with its text."),
        EXCLUSION_REASON,
    ),
    key=("post_id",),
    files_by="month",
    dated_by="created_at",
)

TWEET_SENTIMENT = Contract(
    "tweet_sentiment",
    "One row per post: its three scores, from -1 (bearish) to 1 (bullish).",
    (
        POST_ID,
        CREATED_AT,
        Column("vader", pl.Float64, "VADER's compound score.", True, -1, 1),
        Column("swn", pl.Float64, "The SentiWordNet score.", True, -1, 1),
        Column("sswn", pl.Float64, "The StockSentiWordNet score.", True, -1, 1),
    ),
    key=("post_id",),
    files_by="month",
    dated_by="created_at",
)

SESSIONS = Contract(
    "sessions",
    "One row per trading session, over the years that the lake has prices or posts for.",
    (
        SESSION,
        Column("closes_at", UTC, "The exchange's close, early closes included.", required=True),
        CUTOFF,
    ),
    key=("session",),
)

LISTINGS = Contract(
    "listings",
    "One row per tracked ticker.",
    (
        TICKER,
        Column(
            "is_foreign",
            pl.Boolean,
            "Its suffix names an exchange that closes at another hour than the lake's. Posts could "
            "then follow its close, so it gets no price features or labels.",
            required=True,
        ),
    ),
    key=("ticker",),
)

FEED_SESSIONS = Contract(
    "feed_sessions",
    "One row per session from the first post to the last: whether the feed was up.",
    (
        SESSION,
        CUTOFF,
        Column("posts", pl.Int64, "All posts in the session.", required=True, low=0),
        Column("usual_posts", pl.Float64, "The median over the 60 sessions before.", low=0),
        Column("feed_down", pl.Boolean, "Whether the collector was down.", required=True),
    ),
    key=("session",),
    files_by="year",
    dated_by="session",
)

SESSION_TWEETS = Contract(
    "session_tweets",
    "One row per post and ticker that it names, excluded posts too.",
    (
        POST_ID,
        TICKER,
        SESSION,
        CREATED_AT,
        CUTOFF,
        EXCLUSION_REASON,
        Column(
            "matched_by",
            pl.String,
            "How the ticker was found.",
            required=True,
            values=("cashtag", "name", "source"),
        ),
        Column(
            "disagrees",
            pl.Boolean,
            "The source gave this ticker, but the post's cashtags name only others.",
            required=True,
        ),
        Column("author", pl.String, "The author's handle or id."),
        Column("reposts_seen", pl.Int64, "Reposts of it that came before the cutoff.", True, 0),
        *TWEET_SENTIMENT.columns[2:],
    ),
    key=("post_id", "ticker"),
    files_by="month",
    dated_by="session",
)

_STATISTICS = (
    ("mean", "Mean {} score of the kept posts.", -1),
    ("weighted_mean", "Mean {} score, each post weighing 1 plus its reposts seen.", -1),
    ("polar_mean", "Mean {} score without the neutral posts.", -1),
    ("std", "Spread (population standard deviation) of the {} scores.", 0),
    ("bullish_share", "Share of kept posts that {} calls positive.", 0),
    ("bearish_share", "Share of kept posts that {} calls negative.", 0),
)

DAILY_SENTIMENT = Contract(
    "daily_sentiment",
    "One row per tracked ticker and session. With no posts, counts are 0 and scores are null; "
    "when the feed was down, counts are null too.",
    (
        TICKER,
        SESSION,
        CUTOFF,
        Column("raw_count", pl.Int64, "Posts that name the ticker, excluded ones too.", low=0),
        Column("post_count", pl.Int64, "Kept posts.", low=0),
        Column("author_count", pl.Int64, "Distinct known authors of the kept posts.", low=0),
        *(
            Column(f"{scorer}_{name}", pl.Float64, text.format(scorer.upper()), low=low, high=1)
            for scorer in SCORERS
            for name, text, low in _STATISTICS
        ),
        Column("latest_post_at", UTC, "The time of the latest kept post."),
    ),
    key=KEY,
    files_by="year",
    dated_by="session",
)
