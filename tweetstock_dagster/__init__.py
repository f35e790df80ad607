"""Turn social posts into stock signals."""

# So that `inspect.signature` works without the libraries that the annotations name.
from __future__ import annotations

from collections.abc import Callable, Iterable, Mapping, Sequence
from typing import TYPE_CHECKING

from tweetstock_dagster.errors import UserError

if TYPE_CHECKING:
    from pathlib import Path

    import polars as pl

    from tweetstock_dagster.api.open_lake import OpenLake

__all__ = ["UserError", "open_lake", "score"]


def open_lake(
    path: Path | str | None = None, *, progress: bool | Callable[[str], None] = True
) -> OpenLake:
    """The lake in `path`, else in $TWEETSTOCK_LAKE, else in ./data_lake. A new one is created.

    Its methods do what the commands do. They print their progress and notes, unless `progress` is
    False, or a function to be given each line instead.
    """
    from tweetstock_dagster.api.open_lake import OpenLake

    return OpenLake(path, progress=progress)


def score(
    texts: Iterable[str | None],
    lake: Path | str | None = None,
    *,
    by_ticker: bool = False,
    names: Mapping[str, Sequence[str]] | None = None,
) -> pl.DataFrame:
    """The `vader`, `swn` and `sswn` scores of each text, from -1 (bearish) to 1 (bullish).

    Like `tweetstock score`, it uses the SSWN of `lake` (by default $TWEETSTOCK_LAKE, else
    ./data_lake) if there is one, and else the shipped one.

    With `by_ticker` there is a row for each text and ticker that it names: the text's `row`, the
    `ticker`, and as `sswn` that ticker's own score. `names`, such as `{"AAPL": ["Apple"]}`, count
    like cashtags. They are by default the lake's `market.names`.
    """
    from tweetstock_dagster.sentiment.attribution.tickers import scores_by_ticker
    from tweetstock_dagster.sentiment.batches import as_series
    from tweetstock_dagster.sentiment.lexicons import names_at, scorer_at
    from tweetstock_dagster.sentiment.scoring import score_texts
    from tweetstock_dagster.sources.formats.unescape import clean_text

    cleaned, sswn = clean_text(as_series(texts)), scorer_at(lake)
    if by_ticker:
        return scores_by_ticker(cleaned, sswn, names_at(lake) if names is None else names)
    return score_texts(cleaned, sswn)
