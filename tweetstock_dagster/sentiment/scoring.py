"""Scores for posts, which are read without their URLs, handles and cashtags."""

from collections.abc import Iterable

import polars as pl

from tweetstock_dagster.sentiment import split, vader
from tweetstock_dagster.sentiment.lexicons import shipped_scorer
from tweetstock_dagster.sentiment.scorer import Scorer
from tweetstock_dagster.sentiment.words import Words
from tweetstock_dagster.text.tokens import strip_entities


def _pieces(texts: pl.Series) -> split.Split:
    return split.at_spaces(texts.to_frame().select(strip_entities(pl.first())).to_series())


def read(texts: Iterable[str | None]) -> Words:
    """The texts as a lexicon sees them."""
    return Words.of(_pieces(split.as_series(texts)))


def score_texts(texts: Iterable[str | None], sswn: Scorer) -> pl.DataFrame:
    """`vader`, `swn` and `sswn` for each text."""

    swn = shipped_scorer("swn")

    def score(batch: pl.Series) -> pl.DataFrame:
        pieces = _pieces(batch)
        words = Words.of(pieces)
        return vader.scores(pieces).select(
            vader="compound", swn=swn.score(words), sswn=sswn.score(words)
        )

    return split.in_batches(score, texts)
