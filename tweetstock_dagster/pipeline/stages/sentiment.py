"""The lexicon, and each post's scores."""

from pathlib import Path

import polars as pl

from tweetstock_dagster.lake.store import Lake
from tweetstock_dagster.lake.tables.features import KEPT, TWEET_SENTIMENT
from tweetstock_dagster.lake.tables.lexicon import LABELLED_POSTS, SSWN_LEXICON, UNKNOWN_TERMS
from tweetstock_dagster.pipeline.stage import Output, Scope, Stage

VOTES, OVERRIDES = Path("lexicon/votes.csv"), Path("lexicon/overrides.csv")
# New words show in the latest posts, so the search for them need not grow with the lake.
RECENT_POSTS = 100_000
SCORER_CODE = (
    *(f"sentiment/{name}.py" for name in ("split", "words", "matching", "context", "scorer")),
    "sentiment/scoring.py",
    "text/tokens.py",
)


def _labelled_posts(lake: Lake, scope: Scope) -> Output:
    from tweetstock_dagster.sentiment.labels import with_dates
    from tweetstock_dagster.sources import staging

    # Staged posts, since `raw_tweets` may cover only the days that were asked for.
    posts = staging.scan(lake, "posts", staging.ledger(lake).filter(pl.col("posts") > 0))
    return Output({"labelled_posts": with_dates(staging.labels(lake), posts)})


def _files_that_date_labels(lake: Lake) -> list[str]:
    files = lake.read("ingested_files", ["file_id", "posts", "labels"])
    return sorted(files.filter(pl.col("posts") > 0, pl.col("labels").sum() > 0)["file_id"])


def _sswn_lexicon(lake: Lake, scope: Scope) -> Output:
    from tweetstock_dagster.sentiment import labels, lexicons, people

    settings, given = lake.settings.lexicon, lake.read("labelled_posts")
    votes = people.tally(people.read_scores(lake.root / VOTES, "voter"))
    overrides = people.read_scores(lake.root / OVERRIDES)
    usable = labels.usable(given, settings.learn_until)

    lexicon, notes = lexicons.shipped("sswn"), []
    if len(usable):
        from tweetstock_dagster.sentiment import learning

        lexicon = learning.adapt(lexicon, usable)
        notes.append(
            f"Learned from {len(usable):,} labels."
            if learning.can_teach(usable)
            else "Every label is the same, so none teaches anything: add labels of another class."
        )
    if unused := len(given) - len(usable):
        notes.append(f"{unused:,} labels on dated posts are unused: see lexicon.learn_until.")
    lexicon = people.impose(lexicon, votes.filter(pl.col("voters") >= settings.min_voters), "votes")
    lexicon = people.impose(lexicon, overrides, "override")
    metadata = {"labels_used": len(usable), "labels_unused": unused}
    return Output(
        {"sswn_lexicon": lexicons.with_ids(lexicon)},
        {**metadata, "note": " ".join(notes)} if notes else metadata,
    )


def _content(lake: Lake, name: Path) -> bytes | None:
    path = lake.root / name
    return path.read_bytes() if path.exists() else None


def _tweet_sentiment(lake: Lake, scope: Scope) -> Output:
    from tweetstock_dagster.sentiment.lexicons import lake_scorer
    from tweetstock_dagster.sentiment.scoring import score_texts

    raw = lake.between("raw_tweets", scope.first, scope.last)
    posts = raw.select("post_id", "created_at", "text").collect()
    scores = score_texts(posts["text"], lake_scorer(lake))
    return Output({"tweet_sentiment": posts.drop("text").hstack(scores)})


def _unknown_terms(lake: Lake, scope: Scope) -> Output:
    from tweetstock_dagster.sentiment import people
    from tweetstock_dagster.sentiment.lexicons import lake_scorer
    from tweetstock_dagster.sentiment.unknown import unknown_terms

    kept = lake.scan("clean_tweets").filter(KEPT)
    recent = kept.select("post_id", "created_at").top_k(RECENT_POSTS, by=["created_at", "post_id"])
    posts = lake.scan("raw_tweets").join(recent, on="post_id", how="semi").select("text").collect()
    tickers = lake.scan("prices").select(pl.col("ticker").unique()).collect()["ticker"]
    terms = unknown_terms(
        posts["text"], lake_scorer(lake), lake.settings.lexicon.unknown_min_posts, tickers.to_list()
    )
    votes = people.tally(people.read_scores(lake.root / VOTES, "voter"))
    return Output({"unknown_terms": terms.join(votes, on="term", how="left").fill_null(0)})


STAGES = (
    Stage(
        "labelled_posts",
        "sentiment",
        "lexicon",
        _labelled_posts,
        (LABELLED_POSTS,),
        deps=("ingested_files",),
        code=("sources/staging.py", "sentiment/labels.py", "text/tokens.py"),
        inputs=_files_that_date_labels,
    ),
    Stage(
        "sswn_lexicon",
        "sentiment",
        "lexicon",
        _sswn_lexicon,
        (SSWN_LEXICON,),
        deps=("labelled_posts",),
        code=("sentiment", "text/tokens.py"),
        inputs=lambda lake: (
            lake.settings.lexicon.learn_until,
            lake.settings.lexicon.min_voters,
            _content(lake, VOTES),
            _content(lake, OVERRIDES),
        ),
    ),
    Stage(
        "tweet_sentiment",
        "sentiment",
        "features",
        _tweet_sentiment,
        (TWEET_SENTIMENT,),
        deps=("raw_tweets", "sswn_lexicon"),
        code=(*SCORER_CODE, "sentiment/vader.py", "sentiment/data/swn.parquet"),
        partitioning="date",
    ),
    Stage(
        "unknown_terms",
        "sentiment",
        "report",
        _unknown_terms,
        (UNKNOWN_TERMS,),
        deps=("raw_tweets", "clean_tweets", "prices", "sswn_lexicon"),
        code=(*SCORER_CODE, "sentiment/unknown.py"),
        inputs=lambda lake: (lake.settings.lexicon.unknown_min_posts, _content(lake, VOTES)),
    ),
)
