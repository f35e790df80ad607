"""The terms behind SSWN's scores."""

from collections.abc import Iterable

import numpy as np
import polars as pl

from tweetstock_dagster.sentiment.scorer import Scorer
from tweetstock_dagster.sentiment.scoring import read


def contributions(texts: Iterable[str | None], scorer: Scorer) -> pl.DataFrame:
    """One row per entry found, in reading order.

    It has the text's `row`, the `words` that matched, the entry's `term`, `origin` and `score`, the
    `factor` of its context, and the `weight` that it adds to the sum.
    """
    words = read(texts)
    split, hits = words.split, scorer.hits(words)
    said = split.distinct.gather(split.codes).to_list()
    spans = zip(hits.first.tolist(), hits.last.tolist(), strict=True)
    found = scorer.entries[hits.entry].with_columns(
        row=hits.row,
        words=pl.Series(
            [" ".join(said[first : last + 1]) for first, last in spans], dtype=pl.String
        ),
        factor=hits.factor,
        weight=scorer.weights(hits),
    )
    return found[np.lexsort((hits.last, hits.first))].select(
        "row", "words", "term", "origin", "score", "factor", "weight"
    )
