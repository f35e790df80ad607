"""How the words around a term change its weight."""

import numpy as np
import polars as pl

from tweetstock_dagster.sentiment.matching import MAX_SKIPPED, Matches, spans
from tweetstock_dagster.sentiment.words import Words

NEGATORS = """
    not no never neither nor none nobody nothing without hardly barely aint arent cannot cant
    couldnt didnt doesnt dont hadnt hasnt havent isnt shouldnt wasnt werent wont wouldnt unlikely
""".split()  # noqa: SIM905
# "Not good" is less bad than "good" is good.
NEGATION, NEGATION_REACH = -0.6, 3

# "Bears expect a crash" and "shorts will lose it all" are not the author's view of the stock.
CAMPS = ["bears", "shorts", "shorties", "shorters", "bulls"]
HEARSAY, HEARSAY_REACH = 0.25, 6

# Punctuation, an emoji or a conjunction.
_CLAUSE_END = r"^(?:[^\p{L}0-9+-].*|but|because|cause|until|till|unless|though|and|when|if|while)$"


def factors(words: Words, matches: Matches) -> np.ndarray:
    """What negation and talk about a camp multiply each match by.

    A negator within a phrase, as in "can't wait", belongs to the phrase and negates nothing.
    """
    split = words.split
    ends = split.flags(pl.first().str.contains(_CLAUSE_END))
    is_negator = split.flags(pl.first().is_in(NEGATORS))
    negators = is_negator.take(split.codes)
    negators[spans(matches.take(np.flatnonzero(matches.last > matches.first)))] = False
    negated = _following(words, negators, NEGATION_REACH, ends | is_negator)
    camps = split.flags(pl.first().is_in(CAMPS)).take(split.codes)
    hearsay = _following(words, camps, HEARSAY_REACH, ends)

    factor = np.ones(len(matches.first))
    factor[negated.take(matches.first)] = NEGATION
    factor[hearsay.take(matches.first)] *= HEARSAY
    return factor


def _following(words: Words, marked: np.ndarray, reach: int, stops: np.ndarray) -> np.ndarray:
    """The places within `reach` words after a marked one, up to a stop. Fillers don't count."""
    split, at = words.split, np.flatnonzero(marked)
    end, left = split.offsets[split.rows[at] + 1], np.full(len(at), reach)
    inside = np.zeros(len(split.codes), bool)
    for _ in range(reach + MAX_SKIPPED):
        at = at + 1
        code = split.codes.take(at, mode="clip")
        going = (at < end) & (left > 0) & ~stops[code]
        at, end, left = at[going], end[going], (left - ~words.is_filler[code])[going]
        inside[at] = True
    return inside


def brevity(words: Words) -> np.ndarray:
    """A factor for each text, 1 at twelve words: a term says more in a short post."""
    return np.sqrt(16 / (words.split.lengths + 4))
