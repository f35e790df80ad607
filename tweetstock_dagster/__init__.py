"""Turn social posts into stock signals."""

from collections.abc import Iterable
from typing import TYPE_CHECKING

if TYPE_CHECKING:
    from pathlib import Path

    import polars as pl


def score(texts: Iterable[str | None], lake: "Path | str | None" = None) -> "pl.DataFrame":
    """The `vader`, `swn` and `sswn` scores of each text, from -1 (bearish) to 1 (bullish).

    Like `tweetstock score`, it uses the SSWN of `lake` (by default $TWEETSTOCK_LAKE, else
    ./data_lake) if there is one, and else the shipped one.
    """
    from tweetstock_dagster.sentiment.lexicons import scorer_at
    from tweetstock_dagster.sentiment.scoring import score_texts
    from tweetstock_dagster.sentiment.split import as_series
    from tweetstock_dagster.sources.formats.unescape import clean_text

    return score_texts(clean_text(as_series(texts)), scorer_at(lake))
