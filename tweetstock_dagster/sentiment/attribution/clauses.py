"""Cuts posts into clauses, each of which names one group of tickers at most.

A post is cut after each sentence and line, once between any two groups of a sentence, and before
the tickers that are only tagged on at its end.
"""

import numpy as np
import polars as pl

from tweetstock_dagster.sentiment.attribution.layout import Layout
from tweetstock_dagster.text.split import ranges

_EFFECTS = """lifts lift boosts boost helps help supports hits hit hurts hurt drags drag weighs
    weigh pressures dents sinks sends pushes pulls keeps gives brings threatens threat benefits"""
_PREPOSITIONS = "on with by against vs versus v"
# A clause starts at the best of these between two groups: the last one of the latest line.
_CUTS = (
    _EFFECTS,
    _PREPOSITIONS,
    "and & + then so because since after before amid if when",
    "as despite",
    ", / - -- — –",
    "but while whilst whereas meanwhile though although however yet",
)
_RANKS = {word: rank for rank, words in enumerate(_CUTS, 1) for word in words.split()}
# These stay with the ticker before them: "buy $A calls sell $B".
_FOLLOWERS = "^(?:calls|puts|shares|stock|s|up|down|here|now|today|[+-][0-9].*|[0-9.]+[cp])$"
# After one of these, a ticker that ends a post is part of its sentence, and no tag.
_TAKE_AN_OBJECT = f"""{_EFFECTS} {_PREPOSITIONS} to for from of in into at about like is my the
    some more buy buying bought sell selling sold long short shorting shorted add adding added
    hold holding own love hate prefer avoid avoiding dump dumping dumped trim trimming trimmed
    loading grabbed bullish bearish strong stronger weak weaker rising falling higher lower"""


class Clauses:
    """Clause `i` is the places from `starts[i]` up to `starts[i + 1]`, in the post `rows[i]`."""

    def __init__(self, layout: Layout) -> None:
        self.layout = layout
        found = layout.sentences, _cuts_between_groups(layout), _cuts_before_tags(layout)
        cuts = np.sort(np.concatenate(found))
        self.starts = np.append(cuts, len(layout.split.codes))
        self.rows = layout.split.rows.take(cuts)
        self.of_group = self.starts.searchsorted(layout.groups.first, "right") - 1


def _cuts_between_groups(layout: Layout) -> np.ndarray:
    later, groups, split = layout.followers, layout.groups, layout.split
    if not len(later):
        return later
    starts, ends = groups.last[later - 1] + 1, groups.first[later]
    places, size = ranges(starts, ends), len(split.codes)
    ranks = split.flags(pl.first().replace_strict(_RANKS, default=0, return_dtype=pl.Int64))
    keys = ranks.take(split.codes.take(places)) * size + places
    rank, best = np.divmod(np.maximum.reduceat(keys, places.searchsorted(starts)), size)

    # With no such word, "long $A short $B" puts each view first, and "$A up $B down" last.
    sentence = layout.sentence_of_group
    opening = groups.first[sentence.searchsorted(sentence[later])]
    view_first = layout.views(layout.sentences[sentence[later]], opening)
    unmarked = np.where(view_first, _past_followers(layout, starts, ends), ends)
    # In "long $A bearish on $B", the preposition starts no clause.
    is_preposition = view_first & layout.says(_PREPOSITIONS, best) & (best == ends - 1)
    cuts = np.where((rank == 0) | is_preposition, unmarked, best)

    # So is one after a few words that open a clause: "dropped $A, picked up $B".
    is_object = layout.says(_TAKE_AN_OBJECT, ends - 1)
    is_object |= ends - cuts <= np.where(rank > 0, 2 + 2 * view_first, 1)
    return np.where(layout.is_at_end[later] & ~is_object, ends, cuts)


def _cuts_before_tags(layout: Layout) -> np.ndarray:
    """In "$A is weak. The downtrend goes on $B $C", the second sentence is not about its tags."""
    is_later = (np.diff(layout.rows, prepend=-1) == 0) & layout.is_divided[layout.rows]
    is_later[layout.followers] = False
    groups = np.flatnonzero(is_later & layout.is_at_end)
    first, last = layout.groups.first[groups], layout.groups.last[groups]
    words = first - layout.sentences[layout.sentence_of_group[groups]]
    is_tag = layout.is_text(first - 1) & ~layout.says(_TAKE_AN_OBJECT, first - 1)
    return first[is_tag & (words >= np.where(last > first, 3, 4))]


def _past_followers(layout: Layout, starts: np.ndarray, ends: np.ndarray) -> np.ndarray:
    """The first place of each gap whose word does not belong to the ticker before it."""
    split, word = layout.split, pl.first()
    follows = split.flags(word.str.contains(_FOLLOWERS))
    is_emoji = split.flags(word.str.contains(r"^[\p{Extended_Pictographic}\p{So}]"))
    for _ in range(4):
        code = split.codes[starts]
        # An emoji just before a ticker is that ticker's: "🟢 $A 🔴 $B".
        starts = starts + ((follows[code] & (starts < ends)) | is_emoji[code] & (starts < ends - 1))
    return starts
