"""VADER (Hutto and Gilbert, 2014) on whole columns, with vaderSentiment's lexicon and constants.

The results equal vaderSentiment 3.3.2's, quirks included, so each rule is applied in the library's
order. The one exception is the "but" rule, which the library applies to the wrong word when two
scores are equal.
"""

import string
from dataclasses import dataclass
from functools import cache, cached_property

import numpy as np
import polars as pl
from vaderSentiment import vaderSentiment as library
from vaderSentiment.vaderSentiment import BOOSTER_DICT, C_INCR, N_SCALAR, NEGATE, SPECIAL_CASES

from tweetstock_dagster.text.split import Split, at_spaces

# What Python's str.split() splits at, but for the space.
_WHITESPACE = [c for c in map(chr, range(0x3001)) if c.isspace() and c != " "]
_BOOSTER_PAIRS = {phrase: boost for phrase, boost in BOOSTER_DICT.items() if " " in phrase}
_IDIOMS = {phrase: value for phrase, value in SPECIAL_CASES.items() if " " in phrase}
_RULE_WORDS = "no or nor never so this without doubt least at very but"
# The words that some rule names, numbered from 1.
_KEYS = {
    word: key
    for key, word in enumerate(
        dict.fromkeys(" ".join([_RULE_WORDS, *_IDIOMS, *_BOOSTER_PAIRS]).split()), 1
    )
}


@cache
def _tables() -> tuple[pl.DataFrame, dict[str, str]]:
    """What the library knows about each word, and the characters that it rewrites."""
    analyzer = library.SentimentIntensityAnalyzer()
    words = list(dict.fromkeys([*analyzer.lexicon, *BOOSTER_DICT, *NEGATE, *_KEYS]))
    known = pl.DataFrame(
        {
            "lower": words,
            "valence": [analyzer.lexicon.get(word) for word in words],
            "boost": [BOOSTER_DICT.get(word, 0.0) for word in words],
            "negates": [word in NEGATE for word in words],
            "key": pl.Series([_KEYS.get(word, 0) for word in words], dtype=pl.Int8),
        }
    )
    emoji = {char: f" {name}" for char, name in analyzer.emojis.items() if len(char) == 1}
    return known, emoji | dict.fromkeys(_WHITESPACE, " ")


def _describe(distinct: pl.Series) -> dict[str, np.ndarray]:
    """The properties of each distinct word, and last those of the nothing beyond a text's ends."""
    raw, word, lower = pl.col("piece"), pl.col("word"), pl.col("lower")
    stripped = raw.str.strip_chars(string.punctuation)
    frame = (
        pl.concat([distinct, pl.Series([""])])
        .to_frame()
        .lazy()
        .with_columns(word=pl.when(stripped.str.len_chars() > 2).then(stripped).otherwise(raw))
        .with_columns(lower=word.str.to_lowercase())
        .join(_tables()[0].lazy(), on="lower", how="left", maintain_order="left")
        .select(
            pl.col("valence", "boost", "key").fill_null(0),
            rated=pl.col("valence").is_not_null(),
            upper=word.str.contains(r"^[^\p{Cased}]*\p{Uppercase}[^\p{Lowercase}\p{Lt}]*$"),
            negates=pl.col("negates").fill_null(False) | lower.str.contains("n't", literal=True),
            exclamations=raw.str.count_matches("!", literal=True),
            questions=raw.str.count_matches("?", literal=True),
        )
        .collect()
    )
    return {column.name: column.to_numpy() for column in frame}


@dataclass(frozen=True)
class _Rated:
    """The words that carry a valence, with a view of their neighbours."""

    words: Split
    table: dict[str, np.ndarray]
    at: np.ndarray

    @cached_property
    def rows(self) -> np.ndarray:
        return self.words.rows[self.at]

    @cached_property
    def position(self) -> np.ndarray:
        return self.at - self.words.offsets[self.rows]

    @cached_property
    def _codes(self) -> dict[int, np.ndarray]:
        length, codes = self.words.lengths[self.rows], self.words.codes
        return {
            shift: np.where(
                (self.position + shift >= 0) & (self.position + shift < length),
                codes.take(self.at + shift, mode="clip"),
                -1,
            ).astype(np.intp)
            for shift in range(-3, 3)
        }

    @cached_property
    def _keys(self) -> dict[int, np.ndarray]:
        return {shift: self.get("key", shift) for shift in self._codes}

    def get(self, name: str, shift: int = 0) -> np.ndarray:
        """A property of the word `shift` places on."""
        return self.table[name][self._codes[shift]]

    def says(self, shift: int, *phrases: str) -> np.ndarray:
        """Whether one of the phrases starts `shift` places on."""
        found = np.zeros(len(self.at), bool)
        for phrase in phrases:
            matches = [self._keys[i] == _KEYS[w] for i, w in enumerate(phrase.split(), shift)]
            found |= np.logical_and.reduce(matches)
        return found


def scores(pieces: Split) -> pl.DataFrame:
    """`neg`, `neu`, `pos` and `compound` for each text."""
    spelled = pieces.distinct.str.replace_many(_tables()[1])
    words = pieces.refine(at_spaces(spelled, merge=False).without_empty())
    table = _describe(words.distinct)
    at = np.flatnonzero((table["rated"] & (table["boost"] == 0)).take(words.codes))
    rated = _Rated(words, table, at)
    valence = _valences(rated) * _but_weights(rated)
    return _summarise(valence, rated.rows, words.lengths, _punctuation_emphasis(words, table))


def _count(words: Split, values: np.ndarray) -> np.ndarray:
    """Each text's sum of a property that most words lack."""
    at = np.flatnonzero(values.astype(bool).take(words.codes))
    return np.bincount(words.rows[at], values[words.codes[at]], len(words))


def _valences(word: _Rated) -> np.ndarray:
    """Each word's valence after "no", capitals, boosters, negations, idioms and "least"."""
    base = word.get("valence")
    valence = np.where(word.says(0, "no") & word.get("rated", 1), 0.0, base)
    after_no = word.says(-1, "no") | word.says(-2, "no")
    after_no |= word.says(-3, "no") & word.says(-1, "or", "nor")
    valence = np.where(after_no, base * N_SCALAR, valence)

    mixed_case = (_count(word.words, word.table["upper"]) < word.words.lengths)[word.rows]
    valence += np.where(valence > 0, C_INCR, -C_INCR) * (word.get("upper") & mixed_case)

    for back, damping in ((1, 1.0), (2, 0.95), (3, 0.9)):
        applies = (word.position >= back) & ~word.get("rated", -back)
        boost = word.get("boost", -back)
        shouted = word.get("upper", -back) & mixed_case & (boost != 0)
        boost = np.where(valence < 0, -boost, boost)
        boost += np.where(valence > 0, C_INCR, -C_INCR) * shouted
        valence = np.where(applies, (valence + boost * damping) * _negation(word, back), valence)
    _apply_idioms(word, valence, applies)

    least = word.says(-1, "least") & ~word.get("rated", -1) & ~word.says(-2, "at", "very")
    valence[least] *= N_SCALAR
    valence[word.says(0, "kind of")] = 0
    return valence


def _negation(word: _Rated, back: int) -> np.ndarray:
    factor = np.where(word.get("negates", -back), N_SCALAR, 1.0)
    if back > 1:
        factor[word.says(-back, "without doubt")] = 1.0
        factor[word.says(-back, "never so", "never this")] = 1.25
    if back == 3:
        factor[word.says(-3, "without") & word.says(-1, "doubt")] = 1.0
        factor[word.says(-1, "so", "this")] = 1.25
    return factor


def _apply_idioms(word: _Rated, valence: np.ndarray, applies: np.ndarray) -> None:
    # Where an idiom may start and its length, from the lowest precedence to the highest.
    for shift, length in ((-3, 2), (-3, 3), (-2, 2), (-2, 3), (-1, 2), (0, 2), (0, 3)):
        for phrase, value in _IDIOMS.items():
            if len(phrase.split()) == length:
                valence[applies & word.says(shift, phrase)] = value
    for shift in (-3, -2):
        for phrase, boost in _BOOSTER_PAIRS.items():
            valence[applies & word.says(shift, phrase)] += boost


def _but_weights(word: _Rated) -> np.ndarray:
    """Words before a text's first "but" count half, and those after it one and a half."""
    words = word.words
    buts = np.flatnonzero((word.table["key"] == _KEYS["but"]).take(words.codes))
    rows, earliest = np.unique(words.rows[buts], return_index=True)
    first = np.full(len(words), -1)
    first[rows] = buts[earliest]
    but = first[word.rows]
    return np.where(but < 0, 1.0, np.where(word.at < but, 0.5, 1.5))


def _punctuation_emphasis(words: Split, table: dict[str, np.ndarray]) -> np.ndarray:
    questions = _count(words, table["questions"])
    doubt = np.select([questions > 3, questions > 1], [0.96, questions * 0.18])
    return np.minimum(_count(words, table["exclamations"]), 4) * 0.292 + doubt


def _summarise(
    valence: np.ndarray, rows: np.ndarray, lengths: np.ndarray, emphasis: np.ndarray
) -> pl.DataFrame:
    def per_text(values: np.ndarray) -> np.ndarray:
        return np.bincount(rows, values, len(lengths)).astype(float)

    total, polar = per_text(valence), per_text(valence != 0)
    # Where valences cancel, the sign is rounding error, and `sum` rounds by Python's version.
    cancelled = np.flatnonzero((polar > 2) & (np.abs(total) < 1e-9))
    for row, start, end in zip(
        cancelled, *rows.searchsorted([cancelled, cancelled + 1]), strict=True
    ):
        total[row] = sum(valence[start:end].tolist())
    total += np.sign(total) * emphasis

    positive = per_text((valence + 1) * (valence > 0))
    negative = per_text((1 - valence) * (valence < 0))
    positive, negative = (
        positive + emphasis * (positive > negative),
        negative + emphasis * (negative > positive),
    )
    neutral = lengths - polar
    weight = np.maximum(positive + negative + neutral, 1)
    return pl.DataFrame(
        {
            "neg": _round(negative / weight, 3),
            "neu": _round(neutral / weight, 3),
            "pos": _round(positive / weight, 3),
            "compound": _round(total / np.sqrt(total * total + 15), 4),
        }
    )


def _round(values: np.ndarray, digits: int) -> np.ndarray:
    """Python's rounding, which differs from NumPy's next to a tie."""
    rounded = values.round(digits)
    ties = np.flatnonzero(np.abs(np.abs(values - rounded) * 10**digits - 0.5) < 1e-6)
    rounded[ties] = [round(value, digits) for value in values[ties].tolist()]
    return rounded
