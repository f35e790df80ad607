"""Texts as integer codes, so that string work is done once for each distinct piece."""

from collections.abc import Iterable, Iterator
from dataclasses import dataclass
from functools import cached_property

import numpy as np
import polars as pl
import pyarrow as pa
import pyarrow.compute as pc

from tweetstock_dagster.errors import UserError

# Enough texts to share most of their words, few enough to bound memory.
BATCH = 200_000


@dataclass(frozen=True)
class Split:
    """Text `i` is the pieces `distinct[codes[offsets[i]:offsets[i + 1]]]`."""

    distinct: pl.Series
    codes: np.ndarray
    offsets: np.ndarray

    def __len__(self) -> int:
        return len(self.offsets) - 1

    @cached_property
    def lengths(self) -> np.ndarray:
        return np.diff(self.offsets)

    @cached_property
    def rows(self) -> np.ndarray:
        """The text that each piece belongs to."""
        return np.repeat(np.arange(len(self), dtype=np.int32), self.lengths)

    def refine(self, parts: pl.Series) -> "Split":
        """The same texts, with each distinct piece replaced by its list in `parts`."""
        inner = parts.rechunk().to_arrow()
        words = inner.flatten().dictionary_encode()
        lists = pa.LargeListArray.from_arrays(inner.offsets, words.indices)
        taken = lists.take(pl.Series(self.codes).to_arrow())
        return Split(
            pl.Series("piece", words.dictionary),
            _numbers(taken.values),
            _numbers(taken.offsets)[self.offsets],
        )

    def flags(self, condition: pl.Expr) -> np.ndarray:
        """A condition on `pl.first()`, for each distinct piece."""
        return self.distinct.to_frame().select(condition).to_series().to_numpy()


def _numbers(array: pa.Array) -> np.ndarray:
    # Arrow's own conversion imports pandas, which would double the time of a small command.
    return pl.Series(array).to_numpy()


def at_spaces(texts: pl.Series) -> Split:
    """Splits at spaces only. Each scorer refines the pieces by its own rules."""
    lists = pc.split_pattern(texts.rechunk().to_arrow(), " ")
    pieces = lists.values.dictionary_encode()
    return Split(
        pl.Series("piece", pieces.dictionary), _numbers(pieces.indices), _numbers(lists.offsets)
    )


def as_series(texts: Iterable[str | None]) -> pl.Series:
    """Any sequence of strings as a column. A missing text is an empty one."""
    if isinstance(texts, str | bytes):
        raise UserError("Pass a sequence of texts. For one text, write [text].")
    if not isinstance(texts, pl.Series):
        items = texts if isinstance(texts, list) else list(texts)
        try:
            texts = pl.Series(items, dtype=pl.String)
        except (TypeError, ValueError):
            texts = pl.Series([_as_text(item) for item in items], dtype=pl.String)
    return texts.cast(pl.String).fill_null("").alias("text")


def _as_text(item: object) -> str:
    """pandas marks a missing text with NaN, and a cut-off emoji leaves a lone surrogate."""
    if isinstance(item, str):
        return item.encode("utf-16", "surrogatepass").decode("utf-16", "replace")
    if item is None or str(item) in ("nan", "<NA>"):
        return ""
    raise UserError(f"Texts must be strings, and {item!r} is not one.")


def batches(texts: Iterable[str | None]) -> Iterator[pl.Series]:
    """The texts in slices; one empty slice when there are none."""
    series = as_series(texts)
    return (series.slice(start, BATCH) for start in range(0, len(series) or 1, BATCH))
