"""Words as integers, and sequences of them as padded batches."""

from collections.abc import Iterator
from dataclasses import dataclass

import numpy as np
import polars as pl

PADDING, UNKNOWN, FIRST_WORD = 0, 1, 2
BATCHES_PER_POOL = 50


def vocabulary(texts: pl.Series, size: int) -> list[str]:
    """The commonest words. One seen once stays unknown, which trains the vector for new words."""
    counts = texts.explode(empty_as_null=False).drop_nulls().alias("word").value_counts()
    common = counts.filter(pl.col("count") > 1).sort("count", "word", descending=[True, False])
    return common["word"].head(size).to_list()


@dataclass(frozen=True)
class Sequences:
    """Texts as word ids, end to end."""

    ids: np.ndarray
    starts: np.ndarray
    lengths: np.ndarray

    @classmethod
    def encode(cls, texts: pl.Series, words: list[str]) -> Sequences:
        """`texts` are token lists, none of them empty."""
        tokens = texts.explode(empty_as_null=False)
        ids = tokens.cast(pl.Enum(words), strict=False).to_physical().cast(pl.Int32) + FIRST_WORD
        lengths = texts.list.len().to_numpy().astype(np.int64)
        return cls(ids.fill_null(UNKNOWN).to_numpy(), lengths.cumsum() - lengths, lengths)

    def padded(self, picks: np.ndarray) -> np.ndarray:
        """The picked texts, post-padded to the longest of them."""
        lengths = self.lengths[picks, None]
        steps = np.arange(lengths.max())
        ids = self.ids.take(self.starts[picks, None] + steps, mode="clip")
        return np.where(steps < lengths, ids, np.int32(PADDING))

    def epoch(
        self, labels: np.ndarray, size: int, random: np.random.Generator
    ) -> Iterator[tuple[np.ndarray, np.ndarray]]:
        """Random labelled batches, each of like lengths so that little work goes into padding."""
        order = random.permutation(len(self.lengths))
        pool = np.arange(len(order)) // (size * BATCHES_PER_POOL)
        batches = chunks(order[np.lexsort((self.lengths[order], pool))], size)
        for n in random.permutation(len(batches)):
            yield self.padded(batches[n]), labels[batches[n]]


def chunks(values: np.ndarray, size: int) -> list[np.ndarray]:
    return np.split(values, range(size, len(values), size))
