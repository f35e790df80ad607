"""A post's sentences, its groups of tickers, and the tags at its end.

A group is tickers in a row, such as "$A, $B and $C".
"""

from dataclasses import dataclass
from functools import cached_property

import numpy as np
import polars as pl

from tweetstock_dagster.sentiment.attribution.marks import NEW_LINE, Marked

# A word or clause that weighs less than this states no view.
FAINT = 0.25

_JOINERS = ", and or & / + plus nor n"
_STOPS = f". ! ? ; : | • {NEW_LINE}"
# Their full stop ends no sentence.
_ABBREVIATIONS = "vs v inc corp co ltd est exp rs u s adj"
# A ticker is the subject of these words after it, and the object of these before it.
_PREDICATES = "is isnt was has looks looking seems will wont can cant keeps just still reports gets"
_PREPOSITIONS = "to for from of on in into with than over unlike"
_HOLDINGS = "calls puts shares stock"


@dataclass(frozen=True)
class Groups:
    """Where each group's first and last ticker are, and the place and group of every ticker."""

    first: np.ndarray
    last: np.ndarray
    places: np.ndarray
    of_place: np.ndarray


class Layout:
    """Places count through the words and marks of all the posts.

    `scores` has the score of each distinct word alone.
    """

    def __init__(self, marked: Marked, scores: np.ndarray) -> None:
        self.marked, self.split = marked, marked.split
        self._views = np.flatnonzero((np.abs(scores) >= FAINT).take(self.split.codes))
        self._tickers = np.flatnonzero(marked.is_ticker.take(self.split.codes))
        self._stops = self._find_stops()
        self.groups = self._find_groups()
        self.rows = self.split.rows.take(self.groups.first)

    def says(self, words: str, places: np.ndarray) -> np.ndarray:
        """Whether one of these words is at each place."""
        return self._is(self.split.among(words.split()), places)

    def is_ticker(self, places: np.ndarray) -> np.ndarray:
        return self._is(self.marked.is_ticker, places)

    def is_text(self, places: np.ndarray) -> np.ndarray:
        """Whether a word or a number is at each place, and no emoji or punctuation."""
        return self._is(self._is_text, places)

    def _is(self, flags: np.ndarray, places: np.ndarray) -> np.ndarray:
        return flags.take(self.split.codes.take(places, mode="clip"))

    def views(self, starts: np.ndarray, ends: np.ndarray) -> np.ndarray:
        """Whether a word from each start up to its end states a view."""
        return self._views.searchsorted(ends) > self._views.searchsorted(starts)

    def _find_stops(self) -> np.ndarray:
        """The places at which a sentence or a post starts, and the end of the last."""
        at = np.flatnonzero(self.split.among(_STOPS.split()).take(self.split.codes))
        goes_on = self.says(".", at) & self.says(_ABBREVIATIONS, at - 1)
        goes_on &= ~self.says(NEW_LINE, at + 1)
        is_colon = self.says(":", at)
        goes_on |= is_colon & self.is_ticker(at - 1)
        is_start = np.zeros(len(self.split.codes) + 1, bool)
        is_start[at[~goes_on] + 1] = True

        # "Buy: $A Sell: $B" has a second heading in its line, which starts after the last ticker.
        colons = at[is_colon & ~goes_on]
        later = colons[1:][(np.diff(self.split.rows[colons]) == 0)]
        later = later[self.is_ticker(later + 1)]
        for distance in range(2, 7):
            is_start[later[self.is_ticker(later - distance)] - distance + 1] = True
            later = later[~self.is_ticker(later - distance)]

        # Several stops in a row end one sentence.
        is_start[at] = False
        is_start[self.split.offsets] = True
        return np.flatnonzero(is_start)

    def _find_groups(self) -> Groups:
        at = self._tickers
        apart = np.diff(at, prepend=-9)
        one_back, two_back = (self.says(_JOINERS, at - n) for n in (1, 2))
        joined = (apart == 1) | (apart == 2) & one_back | (apart == 3) & one_back & two_back
        joined &= np.diff(self.split.rows.take(at), prepend=-1) == 0

        # In "sold $A, $B looks great", the last ticker starts a clause of its own.
        lasts = np.flatnonzero(joined & (apart > 1) & ~np.append(joined[1:], False))
        last, first = at[lasts], at[~joined][np.cumsum(~joined)[lasts] - 1]
        sentence = self._stops.searchsorted(last, "right")
        start, end = self._stops[sentence - 1], self._stops[sentence]
        is_subject = self.views(last + 1, last + 2) & ~self.says(_HOLDINGS, last + 1)
        is_subject &= self.is_text(last + 1)
        is_subject |= self.says(_PREDICATES, last + 1)
        is_object = self.views(np.maximum(start, first - 3), first)
        is_object |= self.says(_PREPOSITIONS, first - 1) & (first > start)
        is_object &= ~self.says(", as but while", first - 1)
        joined[lasts[is_subject & is_object & (last + 1 < end)]] = False

        ends_group = np.append(~joined[1:], True)[: len(at)]
        return Groups(at[~joined], at[ends_group], at, np.cumsum(~joined) - 1)

    @cached_property
    def _is_text(self) -> np.ndarray:
        return self.marked.is_word & self.split.flags(pl.first().str.contains(r"[\p{L}0-9]"))

    @cached_property
    def is_divided(self) -> np.ndarray:
        """For each post: whether it has several groups, and several tickers."""
        row, code = self.split.rows.take(self._tickers), self.split.codes.take(self._tickers)
        changes = row[1:][(np.diff(row) == 0) & (np.diff(code) != 0)]
        several = np.bincount(self.rows, minlength=len(self.split)) > 1
        return several & (np.bincount(changes, minlength=len(self.split)) > 0)

    @cached_property
    def sentences(self) -> np.ndarray:
        """Where each sentence starts. A post that is not divided is one, and scores as a whole."""
        starts = self._stops[:-1]
        rows = self.split.rows.take(starts)
        return starts[self.is_divided.take(rows) | (self.split.offsets.take(rows) == starts)]

    @cached_property
    def sentence_of_group(self) -> np.ndarray:
        return self.sentences.searchsorted(self.groups.first, "right") - 1

    @cached_property
    def followers(self) -> np.ndarray:
        """The groups of divided posts that have another before them in their sentence."""
        later = np.flatnonzero(np.diff(self.sentence_of_group, prepend=-1) == 0)
        return later[self.is_divided[self.rows[later]]]

    @cached_property
    def is_at_end(self) -> np.ndarray:
        """For each group: whether only tickers, hashtags and punctuation follow it in its post."""
        codes = self.split.codes
        is_said = (self.marked.is_word & ~self.split.among([*_STOPS.split(), ","])).take(codes)
        is_said[1:] &= ~self.split.among(["#"]).take(codes[:-1])
        said = np.flatnonzero(is_said)
        return said.searchsorted(self.groups.last) == said.searchsorted(
            self.split.offsets[self.rows + 1]
        )
