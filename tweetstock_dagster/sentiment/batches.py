"""Any texts as one column, and scoring them in slices on several threads."""

import math
from collections.abc import Callable, Iterable
from concurrent.futures import ThreadPoolExecutor
from functools import cache

import polars as pl

from tweetstock_dagster.errors import UserError

# Enough texts to share most of their words, few enough to bound memory.
MIN_BATCH, MAX_BATCH, MAX_THREADS = 10_000, 150_000, 4


def as_series(texts: Iterable[str | None]) -> pl.Series:
    """Any sequence of strings as a column. A missing text is an empty one."""
    if isinstance(texts, str | bytes):
        raise UserError("Pass a sequence of texts. For one text, write [text].")
    if not isinstance(texts, pl.Series):
        items = texts if isinstance(texts, list) else list(texts)
        try:
            texts = pl.Series(items, dtype=pl.String)
        except TypeError, ValueError:
            texts = pl.Series([_as_text(item) for item in items], dtype=pl.String)
    return texts.cast(pl.String).fill_null("").alias("text")


def _as_text(item: object) -> str:
    """pandas marks a missing text with NaN, and a cut-off emoji leaves a lone surrogate."""
    if isinstance(item, str):
        return item.encode("utf-16", "surrogatepass").decode("utf-16", "replace")
    if item is None or str(item) in ("nan", "<NA>"):
        return ""
    raise UserError(f"Texts must be strings, and {item!r} is not one.")


def in_batches(
    score: Callable[[pl.Series], pl.DataFrame],
    texts: Iterable[str | None],
    numbered: str | None = None,
) -> pl.DataFrame:
    """`score` of the texts, worked out in slices on several threads.

    `numbered` names a column in which `score` gives the place of a text in its slice.
    """
    series, threads = as_series(texts), min(pl.thread_pool_size(), MAX_THREADS)
    size = min(max(math.ceil(len(series) / threads), MIN_BATCH), MAX_BATCH)
    if len(series) <= size:
        return score(series)

    def score_from(start: int) -> pl.DataFrame:
        scores = score(series.slice(start, size))
        return scores.with_columns(pl.col(numbered) + start) if numbered else scores

    return pl.concat(list(_pool(threads).map(score_from, range(0, len(series), size))))


@cache
def _pool(threads: int) -> ThreadPoolExecutor:
    """It lasts, because each new thread compiles the patterns again."""
    return ThreadPoolExecutor(threads)
