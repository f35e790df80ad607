"""The three scorers: VADER, SentiWordNet (SWN) and StockSentiWordNet (SSWN)."""

from collections.abc import Iterable
from typing import TYPE_CHECKING

if TYPE_CHECKING:
    import polars as pl

SCORERS = ("vader", "swn", "sswn")
# A score at or beyond this is positive or negative, and one inside it neutral. It is VADER's band.
NEUTRAL_BAND = 0.05


def polarity(score: float) -> str:
    """The label of a score."""
    if abs(score) < NEUTRAL_BAND:
        return "neutral"
    return "positive" if score > 0 else "negative"


def vader_scores(texts: Iterable[str | None]) -> "pl.DataFrame":
    """VADER's `neg`, `neu`, `pos` and `compound` for each text as it is. None scores as ""."""
    from tweetstock_dagster.sentiment import split, vader

    return split.in_batches(lambda batch: vader.scores(split.at_spaces(batch)), texts)
