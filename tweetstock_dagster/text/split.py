"""Texts as integer codes, so that string work is done once for each distinct piece."""

from dataclasses import dataclass
from functools import cached_property

import numpy as np
import polars as pl
import pyarrow as pa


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

    def refine(self, parts: Split) -> Split:
        """The same texts in smaller pieces, given a split of the distinct ones."""
        # As `ranges`, in 32 bits, which take half the time.
        sizes = parts.lengths.astype(np.int32).take(self.codes)
        starts = np.zeros(len(sizes) + 1, np.int32)
        np.cumsum(sizes, out=starts[1:])
        places = np.repeat(parts.offsets.astype(np.int32).take(self.codes) - starts[:-1], sizes)
        places += np.arange(len(places), dtype=np.int32)
        offsets = starts.take(self.offsets).astype(np.int64)
        return Split(parts.distinct, parts.codes.take(places), offsets)

    def without_empty(self) -> Split:
        return self.only(self.places(pl.first() != ""))

    def only(self, places: np.ndarray) -> Split:
        """The same texts, with only the pieces at these ascending places."""
        return Split(self.distinct, self.codes.take(places), places.searchsorted(self.offsets))

    def take(self, rows: np.ndarray) -> tuple[Split, np.ndarray]:
        """Some of the texts, and the place that each of their pieces has here."""
        places = ranges(self.offsets[rows], self.offsets[rows + 1])
        offsets = np.append(0, self.lengths[rows].cumsum())
        return Split(self.distinct, self.codes.take(places), offsets), places

    def joined(self, starts: np.ndarray, ends: np.ndarray) -> pl.Series:
        """The pieces from each start up to its end, with spaces between them."""
        codes = self.codes.take(ranges(starts, ends))
        offsets = np.append(0, (ends - starts).cumsum())
        return Split(self.distinct, codes, offsets).lists().list.join(" ")

    def lists(self) -> pl.Series:
        """Each text's pieces."""
        pieces = self.distinct.gather(self.codes).to_arrow(compat_level=pl.CompatLevel.newest())
        return pl.Series(pa.LargeListArray.from_arrays(_arrow(self.offsets), pieces))

    def renamed(self, names: pl.Series) -> Split:
        """With a name in each distinct piece's place, and without those whose name is null."""
        split = Split(names, self.codes, self.offsets)
        return split.only(split.places(pl.first().is_not_null()))

    def flags(self, condition: pl.Expr) -> np.ndarray:
        """A condition on `pl.first()`, for each distinct piece."""
        return applied(self.distinct, condition).to_numpy()

    def among(self, pieces: list[str]) -> np.ndarray:
        """Whether each distinct piece is one of these."""
        hashes, order = self._by_hash
        asked = _hashes(pl.Series(pieces))
        found = np.zeros(len(hashes), bool)
        found[order[ranges(hashes.searchsorted(asked), hashes.searchsorted(asked, "right"))]] = True
        return found

    @cached_property
    def _by_hash(self) -> tuple[np.ndarray, np.ndarray]:
        hashes = _hashes(self.distinct)
        order = hashes.argsort()
        return hashes.take(order), order

    def places(self, condition: pl.Expr) -> np.ndarray:
        """Where the pieces are that meet a condition on `pl.first()`."""
        return np.flatnonzero(self.flags(condition).take(self.codes))


def applied(values: pl.Series, expression: pl.Expr) -> pl.Series:
    """An expression of `pl.first()`. Streamed, it would queue behind the other batches."""
    return pl.LazyFrame(values).select(expression).collect(engine="in-memory").to_series()


def ranges(starts: np.ndarray, ends: np.ndarray) -> np.ndarray:
    """Every number from each start up to its end."""
    sizes = ends - starts
    return np.arange(sizes.sum()) + np.repeat(starts - (np.cumsum(sizes) - sizes), sizes)


def _hashes(pieces: pl.Series) -> np.ndarray:
    """64 bits each, so two pieces of a batch share one about once in a billion batches."""
    return pieces.hash().to_numpy().view(np.int64)


# These two go through Polars: Arrow's own conversions import pandas, which takes half a second.
def _numbers(array: pa.Array) -> np.ndarray:
    return pl.Series(array).to_numpy()


def _arrow(numbers: np.ndarray) -> pa.Array:
    return pl.Series(numbers).to_arrow()


def of_lists(lists: pl.Series) -> Split:
    """Lists of pieces as a split, in which each piece has exactly one code."""
    array = lists.rechunk().to_arrow()
    encoded = array.values.dictionary_encode()
    distinct = pl.Series("piece", encoded.dictionary)
    return Split(distinct, _numbers(encoded.indices), _numbers(array.offsets))


def at_spaces(texts: pl.Series, merge: bool = True, space: str = " ") -> Split:
    """Splits at each space, and nowhere else. Each reader refines the pieces by its own rules.

    With `merge`, nearly all equal pieces share a code. That is all that speed needs, and takes
    half the time of an exact dictionary.
    """
    lists = applied(texts, pl.first().str.split(space))
    pieces = lists.explode().alias("piece")
    offsets = np.append(0, lists.list.len().to_numpy().cumsum(dtype=np.int64))
    places = np.arange(len(pieces), dtype=np.int32)
    if not merge:
        return Split(pieces, places, offsets)
    # Each piece points to the last one in its slot of a hash table, if the two are equal.
    table = np.empty(2 ** (len(pieces) // 2).bit_length(), np.int32)
    hashes = _hashes(pieces)
    slots = hashes & (len(table) - 1)
    table[slots] = places
    twins = table.take(slots)
    strangers = np.flatnonzero(hashes != hashes.take(twins))
    twins[strangers] = strangers
    kept = np.flatnonzero(twins == places)
    places[kept] = np.arange(len(kept))
    return Split(pieces.gather(kept), places.take(twins), offsets)
