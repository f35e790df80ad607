"""Out-of-vocabulary terms: what posts often say, and no lexicon knows."""

from collections.abc import Collection

import numpy as np
import polars as pl

from tweetstock_dagster.sentiment.lexicons import shipped_scorer
from tweetstock_dagster.sentiment.scorer import Scorer
from tweetstock_dagster.sentiment.scoring import read
from tweetstock_dagster.text.tokens import STOP_WORDS

LIMIT = 1000


def unknown_terms(
    texts: pl.Series, sswn: Scorer, min_posts: int, names: Collection[str] = ()
) -> pl.DataFrame:
    """The most frequent unknown words and emoji: `term`, `posts` and an `example`."""
    texts = texts.unique().sort()
    words = read(texts)
    split, word = words.split, pl.first()
    ignored = [name.lower().replace("'", "") for name in (*STOP_WORDS, *names)]
    unknown = split.flags(
        word.str.contains(r"^(?:\p{L}{2,}|\p{Extended_Pictographic})$") & ~word.is_in(ignored)
    ).copy()
    # A word that only SentiWordNet rates was weighed and dropped, so it is not unknown.
    for scorer in (sswn, shipped_scorer("swn")):
        unknown[scorer.hits(read(split.distinct)).row] = False
    at = np.flatnonzero(unknown.take(split.codes))
    counts = (
        pl.DataFrame({"code": split.codes[at], "row": split.rows[at]})
        .group_by("code")
        .agg(posts=pl.col("row").n_unique(), row=pl.col("row").max())
        .filter(pl.col("posts") >= min_posts)
    )
    return (
        counts.select(
            term=split.distinct.gather(counts["code"]),
            posts="posts",
            example=texts.gather(counts["row"]),
        )
        .sort("posts", "term", descending=[True, False])
        .head(LIMIT)
    )
