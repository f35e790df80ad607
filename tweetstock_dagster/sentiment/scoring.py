"""Scores for posts, which are read without their URLs, handles and cashtags."""

from collections.abc import Iterable

import polars as pl

from tweetstock_dagster.sentiment import batches
from tweetstock_dagster.sentiment.lexicons import shipped_scorer
from tweetstock_dagster.sentiment.registry import SCORERS
from tweetstock_dagster.sentiment.scorer import Scorer
from tweetstock_dagster.sentiment.words import Words
from tweetstock_dagster.text.split import Split, at_spaces
from tweetstock_dagster.text.tokens import strip_entities


def _without_entities(texts: pl.Series) -> pl.Series:
    return texts.to_frame().select(strip_entities(pl.first())).to_series()


def read(texts: Iterable[str | None]) -> Words:
    """The texts as a lexicon sees them."""
    return Words.of(at_spaces(_without_entities(batches.as_series(texts))))


class Batch:
    """Some texts, in the forms that the scorers share, with the two lexicons."""

    def __init__(self, texts: pl.Series, swn: Scorer, sswn: Scorer) -> None:
        self.texts: pl.Series = _without_entities(texts)
        self.pieces: Split = at_spaces(self.texts)
        self.words: Words = Words.of(self.pieces)
        self.swn: Scorer = swn
        self.sswn: Scorer = sswn


def score_texts(
    texts: Iterable[str | None], sswn: Scorer, without: str | None = None
) -> pl.DataFrame:
    """A row for each text, with a column for each scorer, except the one that it goes `without`."""
    scorers = {name: scorer for name, scorer in SCORERS.items() if name != without}
    swn = shipped_scorer("swn")

    def score(some: pl.Series) -> pl.DataFrame:
        batch = Batch(some, swn, sswn)
        return pl.DataFrame({name: scorer.of(batch) for name, scorer in scorers.items()})

    return batches.in_batches(score, texts)
