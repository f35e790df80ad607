"""The scorers that `registry` lists, and the lexicons SentiWordNet (SWN) and StockSentiWordNet."""

# So that `inspect.signature` works without the libraries that the annotations name.
from __future__ import annotations

from collections.abc import Iterable
from typing import TYPE_CHECKING

from tweetstock_dagster.lazy import submodules

if TYPE_CHECKING:
    import polars as pl

__getattr__ = submodules(__name__)

# A score at or beyond this is positive or negative, and one inside it neutral. It is VADER's band.
NEUTRAL_BAND = 0.05


def polarity(score: float) -> str:
    """A score in a word."""
    if abs(score) < NEUTRAL_BAND:
        return "neutral"
    return "positive" if score > 0 else "negative"


def vader_scores(texts: Iterable[str | None]) -> pl.DataFrame:
    """VADER's `neg`, `neu`, `pos` and `compound` for each text as it is. None scores as ""."""
    from tweetstock_dagster.sentiment import batches, vader
    from tweetstock_dagster.text.split import at_spaces

    return batches.in_batches(lambda batch: vader.scores(at_spaces(batch)), texts)
