"""Turn social posts into stock signals."""

from collections.abc import Iterable
from typing import TYPE_CHECKING

if TYPE_CHECKING:
    from pathlib import Path

    import polars as pl


def score(texts: Iterable[str | None], lake: "Path | str | None" = None) -> "pl.DataFrame":
    """The `vader`, `swn` and `sswn` scores of each text, from -1 (bearish) to 1 (bullish).

    SSWN is the shipped lexicon, or the adapted one of the `lake` that you name.
    """
    from tweetstock_dagster.sentiment.lexicons import scorer_at, shipped_scorer
    from tweetstock_dagster.sentiment.scoring import score_texts

    return score_texts(texts, shipped_scorer("sswn") if lake is None else scorer_at(lake))
