"""How the words around a term change its weight."""

import numpy as np
import polars as pl

from tweetstock_dagster.sentiment.matching import MAX_SKIPPED, Matches, spans
from tweetstock_dagster.sentiment.words import Words

NEGATORS = """
    not no never neither nor none nobody nothing without hardly barely aint arent cannot cant
    couldnt didnt doesnt dont hadnt hasnt havent isnt shouldnt wasnt werent wont wouldnt unlikely
    less nowhere
""".split()  # noqa: SIM905
# "Not good" is less bad than "good" is good.
NEGATION, NEGATION_REACH = -0.6, 3

# "Bears expect a crash" and "shorts will lose it all" are not the author's view of the stock.
CAMPS = ["bears", "shorts", "shorties", "shorters", "bulls"]
HEARSAY, HEARSAY_REACH = 0.25, 6

# "I doubt it goes up" and "not sure it goes up" lean the other way, and reach further than "not".
DOUBTS = ["doubt", "doubts", "doubting", "doubtful", "unsure", "unconvinced", "skeptical"]
BELIEFS = """
    sure convinced certain confident think believe expect expecting see seeing imagine way chance
""".split()  # noqa: SIM905
DOUBT, DOUBT_REACH = -0.4, 8
# "Not sure why it fell" doubts no fall, while "not sure if it falls" does.
_QUESTION_WORDS = ["why", "what", "whats", "who", "where", "which"]

# Punctuation, an emoji or a conjunction.
_CLAUSE_END = r"^(?:[^\p{L}0-9+-].*|but|because|cause|until|till|unless|though|and|when|if|while)$"


def factors(words: Words, matches: Matches) -> np.ndarray:
    """What negation, doubt and talk about a camp multiply each match by.

    A negator within a phrase, as in "can't wait", belongs to the phrase and negates nothing.
    """
    split = words.split
    ends = split.flags(pl.first().str.contains(_CLAUSE_END))
    is_negator = split.among(NEGATORS)
    negators = is_negator.take(split.codes)
    negators[spans(matches.take(np.flatnonzero(matches.last > matches.first)))] = False
    negated = _following(words, np.flatnonzero(negators), NEGATION_REACH, ends | is_negator)
    camps = np.flatnonzero(split.among(CAMPS).take(split.codes))
    hearsay = _following(words, camps, HEARSAY_REACH, ends)

    factor = np.ones(len(matches.first))
    factor[negated.take(matches.first)] = NEGATION
    doubts = _doubts(words, is_negator)
    stops = ends & ~split.among(["if"]) | split.among(_QUESTION_WORDS)
    doubted = _following(words, doubts, DOUBT_REACH, stops).take(matches.first)
    factor[doubted] = DOUBT
    # "Doubt" is bearish by itself, but says nothing more once it has turned another term.
    turned = doubts.take(doubts.searchsorted(matches.first[doubted]) - 1)
    factor[np.isin(matches.first, turned)] = 0
    factor[hearsay.take(matches.first)] *= HEARSAY
    return factor


def _doubts(words: Words, is_negator: np.ndarray) -> np.ndarray:
    """The places of doubts that are not denied, and of beliefs that are."""
    split = words.split
    at = np.flatnonzero(split.among(DOUBTS + BELIEFS).take(split.codes))
    start = split.offsets[split.rows[at]]
    one_back, two_back = (split.codes.take(np.maximum(at - n, start)) for n in (1, 2))
    denied = is_negator[one_back] | is_negator[two_back] & words.is_filler[one_back]
    is_hard = split.among(["hard", "tough", "difficult"])
    denied |= is_hard[two_back] & split.among(["to"])[one_back]
    return at[denied != split.among(DOUBTS)[split.codes[at]]]


def _following(words: Words, at: np.ndarray, reach: int, stops: np.ndarray) -> np.ndarray:
    """The places within `reach` words after those `at`, up to a stop. Fillers don't count."""
    split = words.split
    end, left = split.offsets[split.rows[at] + 1], np.full(len(at), reach)
    inside = np.zeros(len(split.codes), bool)
    for _ in range(reach + MAX_SKIPPED):
        at = at + 1
        code = split.codes.take(at, mode="clip")
        going = (at < end) & (left > 0) & ~stops[code]
        at, end, left = at[going], end[going], (left - ~words.is_filler[code])[going]
        inside[at] = True
    return inside


def brevity(lengths: np.ndarray) -> np.ndarray:
    """A factor for texts of these lengths, 1 at twelve words: a term says more in a short post."""
    return np.sqrt(16 / (lengths + 4))
