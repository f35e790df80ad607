"""The lexicon, and each post's scores."""

from tweetstock_dagster.lake.store import Lake
from tweetstock_dagster.lake.tables.features import TWEET_SENTIMENT
from tweetstock_dagster.lake.tables.lexicon import LABELLED_POSTS, SSWN_LEXICON
from tweetstock_dagster.pipeline.stage import Output, Scope, Stage


def _labelled_posts(lake: Lake, scope: Scope) -> Output:
    from tweetstock_dagster.sources import staging

    return Output({"labelled_posts": staging.labels(lake)})


def _sswn_lexicon(lake: Lake, scope: Scope) -> Output:
    from tweetstock_dagster.sentiment.lexicons import shipped

    return Output({"sswn_lexicon": shipped("sswn").with_row_index("id")})


def _tweet_sentiment(lake: Lake, scope: Scope) -> Output:
    from tweetstock_dagster.sentiment.lexicons import lake_scorer
    from tweetstock_dagster.sentiment.scoring import score_texts

    posts = lake.between("raw_tweets", scope.first, scope.last)
    posts = posts.select("post_id", "created_at", "text").collect()
    scores = score_texts(posts["text"], lake_scorer(lake))
    return Output({"tweet_sentiment": posts.drop("text").hstack(scores)})


STAGES = (
    Stage(
        "labelled_posts",
        "sentiment",
        "lexicon",
        _labelled_posts,
        (LABELLED_POSTS,),
        deps=("ingested_files",),
        code=("sources/staging.py",),
    ),
    Stage(
        "sswn_lexicon",
        "sentiment",
        "lexicon",
        _sswn_lexicon,
        (SSWN_LEXICON,),
        deps=("labelled_posts",),
        code=("sentiment",),
    ),
    Stage(
        "tweet_sentiment",
        "sentiment",
        "features",
        _tweet_sentiment,
        (TWEET_SENTIMENT,),
        deps=("raw_tweets", "sswn_lexicon"),
        code=("sentiment", "text/tokens.py"),
        partitioning="date",
    ),
)
