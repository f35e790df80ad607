"""The one scorer of SWN and SSWN: add up a text's terms, and squeeze the sum into [-1, 1]."""

from typing import NamedTuple

import numpy as np
import polars as pl
import pyarrow as pa

from tweetstock_dagster.sentiment import context, figures
from tweetstock_dagster.sentiment.matching import Matches, Trie
from tweetstock_dagster.sentiment.words import Words

# The part of speech of a learned pair of words, which adds to the terms that it overlaps.
PAIR = "pair"


class Hits(NamedTuple):
    """The entries found in some texts. Each adds `factor` times its score to its row's sum."""

    row: np.ndarray
    first: np.ndarray
    last: np.ndarray
    entry: np.ndarray
    factor: np.ndarray


class Scorer:
    """A lexicon (`term`, `pos`, `score`, `origin`) made ready to score.

    Posts are not tagged, so a term scores the mean of its parts of speech.
    """

    def __init__(self, lexicon: pl.DataFrame) -> None:
        self.lexicon = lexicon
        self.entries = (
            lexicon.group_by(pair=pl.col("pos") == PAIR, term="term")
            .agg(pl.col("score").mean().round(6), pl.col("origin").min())
            .sort("pair", "term")
        )
        self._scores = self.entries["score"].to_numpy()
        self._trie = Trie(self.entries.filter(~pl.col("pair"))["term"])
        self._readings = figures.entries_for(self.entries.filter(~pl.col("pair"))["term"])
        self._pairs = (
            self.entries.with_row_index("entry")
            .filter("pair")
            .select("entry", pl.col("term").str.split(" ").list.to_struct(fields=["left", "right"]))
            .unnest("term")
        )

    def hits(self, words: Words) -> Hits:
        hits = self.unscaled_hits(words)
        brevity = context.brevity(words.split.lengths)
        return hits._replace(factor=hits.factor * brevity.take(hits.row))

    def unscaled_hits(self, words: Words) -> Hits:
        """The hits before the length of their text is allowed for."""
        terms = figures.read_into(self._trie.find(words), words, self._readings)
        factor = context.factors(words, terms)
        if len(self._pairs):
            pairs = self._find_pairs(words)
            terms = terms.join(pairs)
            factor = np.concatenate([factor, np.ones(len(pairs.term))])
        return Hits(words.split.rows.take(terms.first), *terms, factor)

    def lone_scores(self, words: Words) -> np.ndarray:
        """The score of each distinct word, were it to stand alone."""
        return np.append(self._scores, 0).take(self._trie.lone_terms(words))

    def _find_pairs(self, words: Words) -> Matches:
        codes = words.split.distinct.to_frame().with_row_index("code").cast({"code": pl.Int32})
        pairs = self._pairs
        for side in ("left", "right"):
            pairs = pairs.join(codes, left_on=side, right_on="piece").drop(side)
            pairs = pairs.rename({"code": side})
        found = adjacent(words).join(pairs, on=["left", "right"], maintain_order="left")
        at = found["at"].to_numpy()
        return Matches(at, at + 1, found["entry"].to_numpy())

    def weights(self, hits: Hits) -> np.ndarray:
        """What each hit adds to its text's sum."""
        return self._scores.take(hits.entry) * hits.factor

    def score(self, words: Words) -> np.ndarray:
        hits = self.hits(words)
        return squeeze(np.bincount(hits.row, self.weights(hits), len(words.split)))

    def word_scores(self, words: Words) -> pl.Series:
        """For each text, a value for each word: the weight of the entries that start there."""
        hits, split = self.hits(words), words.split
        values = np.bincount(hits.first, self.weights(hits), len(split.codes)).astype(float)
        return pl.Series("scores", pa.LargeListArray.from_arrays(split.offsets, values))


def adjacent(words: Words) -> pl.DataFrame:
    """The `left` and `right` codes of neighbours in one text, and the place they start `at`."""
    codes, rows = words.split.codes, words.split.rows
    at = np.flatnonzero(rows[:-1] == rows[1:])
    return pl.DataFrame({"at": at, "left": codes.take(at), "right": codes.take(at + 1)})


def squeeze(total: np.ndarray) -> np.ndarray:
    """Flat near 0, so that a few faint words rank a post but leave it neutral."""
    return (total * np.abs(total) / (total * total + 1)).round(9) + 0.0
