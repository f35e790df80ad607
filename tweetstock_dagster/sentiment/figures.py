"""Reads a pair of figures or of ratings as the term that it amounts to.

"EPS $1.20 vs $1.35 expected" is read as "worse than expected", so the lexicon says what it weighs.
Each word becomes a letter for its role, and the patterns are regular expressions over the letters.
"""

import re
from collections.abc import Iterator

import numpy as np
import polars as pl

from tweetstock_dagster.sentiment.matching import Matches, spans
from tweetstock_dagster.sentiment.words import Words
from tweetstock_dagster.text.split import Split

# The terms for a fall and for a rise.
SURPRISE = ("worse than expected", "better than expected")
CHANGE = ("worse than before", "better than before")
RERATING = ("cut rating", "raise rating")
READINGS = (*SURPRISE, *CHANGE, *RERATING)

RATINGS = {
    **dict.fromkeys(["sell", "underperform", "underweight", "reduce", "negative", "bearish"], -1),
    **dict.fromkeys(["hold", "neutral", "perform", "weight", "equalweight", "line", "inline"], 0),
    **dict.fromkeys(["buy", "outperform", "overweight", "accumulate", "positive", "bullish"], 1),
}
SCALES = {
    **dict.fromkeys(["c", "cent", "cents"], 0.01),
    **dict.fromkeys(["k", "thousand"], 1e3),
    **dict.fromkeys(["m", "mm", "mn", "mln", "mil", "million"], 1e6),
    **dict.fromkeys(["b", "bn", "bln", "bil", "billion"], 1e9),
}
_ROLES = {
    "S": " ".join(SCALES),
    "R": " ".join(RATINGS),
    "Q": "strong conviction market sector peer equal in",  # the first word of a rating
    "V": "vs versus v against compared",
    "E": """est ests estimate estimates estimated exp expected expecting expectation expectations
        consensus cons street forecast forecasts forecasted view analysts wanted whisper
        looking""",
    "A": "actual act got reported came delivered posted printed",
    "F": "from",
    "T": "to",
    ">": "→",
    "P": "prior previous previously prev was earlier old last ago",
    # More of these is good, more of these is bad, and these are losses.
    "G": """pt pts tp target targets tgt objective guidance guide guides guided outlook sees eps
        earnings revenue revenues rev revs sales profit profits income ebitda margin margins
        dividend growth deliveries subscribers subs users orders bookings comps fcf backlog
        payrolls gdp pmi""",
    "M": "went gone moved",
    "B": """cost costs expenses opex debt deficit churn burn inflation cpi ppi pce unemployment
        jobless claims delinquencies defaults""",
    "L": "loss losses lost loses",
    "y": "q1 q2 q3 q4 fy fiscal",
    ",": ", . :",
    ";": "; ! ? but while",
}
_FALLS = ["down", "fell", "fall", "falls", "drop", "drops", "dropped", "decline", "declined"]
_LETTERS = {word: ord(role) for role, words in _ROLES.items() for word in words.split()}
_UNITS = "|".join([*SCALES, "%", "e", "x", "bps", ""])
_NUMBER = r"[0-9]{1,15}(?:,[0-9]{2,3})*(?:\.[0-9]+)?"
_FIGURE = f"^([+-]?{_NUMBER})(?:-({_NUMBER}))?({_UNITS})$"

_NEW, _OLD = "(?P<new>NS?)", "(?P<old>NS?)"
_NEW_RATING, _OLD_RATING = "x?(?P<new>Q?R)", "x?(?P<old>Q?R)"
# Words that are no figure, no end of a clause and no link between two figures.
_ = "[^N;VFT>\n]"
# Of two patterns that fit the same words, the earlier wins.
_PATTERNS = [
    (re.compile(pattern.encode()), terms)
    for pattern, terms in (
        (f"E{_}{{0,3}}{_OLD}[^N;GBL\n]{{0,3}}?A{_}{{0,2}}{_NEW}", SURPRISE),
        (f"{_NEW}{_}{{0,4}}?V{_}{{0,3}}?E{_}{{0,4}}{_OLD}", SURPRISE),
        (f"{_NEW}{_}{{0,4}}?V{_}{{0,4}}{_OLD}[xGBLQ]{{0,3}}E", SURPRISE),
        (f"F{_}{{0,2}}{_OLD}[^N;,F\n]{{0,3}}?T{_}{{0,2}}{_NEW}", CHANGE),
        (f"{_NEW}{_}{{0,4}}?[FV]{_}{{0,3}}{_OLD}", CHANGE),
        (f"{_NEW}[x,]{{0,2}}{_OLD}E(?![,x]?N[^x])", SURPRISE),
        (f"{_NEW}[x,AQ]{{0,4}}(?:;x?)?E[xEP,]{{0,4}}{_OLD}", SURPRISE),
        (f"{_NEW}[x,]{{0,2}}P[xGP,]{{0,2}}{_OLD}", CHANGE),
        (f"{_OLD}>{_NEW}", CHANGE),
        (f"F{_OLD_RATING}x?T{_NEW_RATING}", RERATING),
        (f"(?P<new>Q?R)[x,]{{0,2}}[FP]{_OLD_RATING}", RERATING),
        (f"(?P<old>Q?R)>{_NEW_RATING}", RERATING),
        ("(?P<old>Q?R)T(?P<new>Q?R)", RERATING),
    )
]
_SUBJECT, SUBJECT_REACH = re.compile(b"([GBL])[^GBL;]*$"), 9


def entries_for(terms: pl.Series) -> dict[str, int]:
    """The place among a lexicon's terms of each reading that it has."""
    places = terms.is_in(READINGS).arg_true()
    return dict(zip(terms.gather(places), places, strict=True))


def read_into(matches: Matches, words: Words, entries: dict[str, int]) -> Matches:
    """The matches, with each pair of figures in place of the terms that it overlaps."""
    if not entries:
        return matches
    found = [(*span, entries[term]) for *span, term in _readings(words.split) if term in entries]
    if not found:
        return matches
    pairs = Matches(*np.array(found).T)
    covered = np.zeros(len(words.split.codes), bool)
    covered[spans(pairs)] = True
    clear = ~(covered.take(matches.first) | covered.take(matches.last))
    return matches.take(np.flatnonzero(clear)).join(pairs)


def _has(roles: bytes) -> np.ndarray:
    """For each possible letter, whether it is one of these."""
    return np.isin(np.arange(256), list(roles))


def _readings(split: Split) -> Iterator[tuple[int, int, str]]:
    """The first and last place of each pair, and its term."""
    word = pl.first()
    letter_of = split.flags(
        pl.when(word.str.contains("^(?:19|20)[0-9]{2}$"))
        .then(ord("Y"))
        .when(word.str.contains(_FIGURE))
        .then(ord("N"))
        .when(word.str.contains("^[0-9]*[ap]m$"))  # "EST" after it is no estimate
        .then(ord("z"))
        .otherwise(word.replace_strict(_LETTERS, default=ord("x")))
        .cast(pl.UInt8)
    )

    cues = np.flatnonzero(_has(b"VEFP>NYR")[letter_of].take(split.codes))
    rows, cue_letters = split.rows.take(cues), letter_of.take(split.codes.take(cues))

    def count(roles: bytes) -> np.ndarray:
        return np.bincount(rows[_has(roles)[cue_letters]], minlength=len(split))

    has_pair = (count(b"VEFP>") > 0) & (count(b"NY") > 1) | (count(b"R") > 1)
    some, places = split.take(np.flatnonzero(has_pair))
    ends = some.offsets[1:]
    letters = np.insert(letter_of.take(some.codes), ends, ord("\n"))
    places = np.insert(places, ends, 0)
    for first, last, term in _Reader(letters, split, places).pairs():
        yield places[first], places[last], term


class _Reader:
    """Some texts as lines of letters, with the place in `split` of each letter's word."""

    def __init__(self, letters: np.ndarray, split: Split, places: np.ndarray) -> None:
        self._lines = letters.tobytes()
        codes = split.codes.take(places, mode="clip")
        at = np.flatnonzero(_has(b"NYSQR").take(letters))
        self._falls = split.among(_FALLS).take(codes)
        self._words = dict(zip(at.tolist(), split.distinct.gather(codes[at]), strict=True))

    def pairs(self) -> Iterator[tuple[int, int, str]]:
        # A number like a year is a figure only beside a subject, a link or a unit.
        letters = re.sub(b"(?<=[GFT>])Y|Y(?=[SFV>])", b"N", self._lines).replace(b"Y", b"y")
        free = bytearray(letters)
        for pattern, terms in _PATTERNS:
            for match in pattern.finditer(bytes(free)):
                rise = self._rerating(match) if terms is RERATING else self._rise(match, terms)
                if rise is None:
                    continue
                first, end = match.span()
                free[first:end] = b";" * (end - first)
                if rise:
                    yield first, end - 1, terms[rise > 0]

    def _said(self, match: re.Match[bytes], group: str) -> list[str]:
        return [self._words[place] for place in range(*match.span(group))]

    def _rerating(self, match: re.Match[bytes]) -> float | None:
        """How much higher the new rating is; None for plain words, as in "sell to buy"."""

        def level(words: list[str]) -> int:
            return RATINGS[words[-1]] * (2 if words[0] in ("strong", "conviction") else 1)

        new, old = self._said(match, "new"), self._said(match, "old")
        if match[0] == b"RTR" and {*new, *old} <= {"buy", "sell", "hold"}:
            return None
        return level(new) - level(old)

    def _rise(self, match: re.Match[bytes], terms: tuple[str, str]) -> float | None:
        """How much better the new figure is; None if the two cannot be compared."""
        first, second = sorted(("new", "old"), key=match.start)
        start = match.start(first)
        before = self._lines[max(start - SUBJECT_REACH, 0) : start].rpartition(b"\n")[2]
        subject = _SUBJECT.search(before)
        if terms is CHANGE and not subject and b"M" not in before:
            return None
        kinds = {first: subject[1] if subject else b"G"}
        # In "a loss of 0.10 vs a profit of 0.05" each figure has its own subject.
        own = _SUBJECT.search(self._lines[match.end(first) : match.start(second)])
        kinds[second] = own[1] if own and b"L" in (own[1], kinds[first]) else kinds[first]

        (new, new_unit), (old, old_unit) = (self._figure(match, side) for side in ("new", "old"))
        if (new_unit == "%") != (old_unit == "%") or _are_years(self._said(match, "old")[0], new):
            return None
        # In "1.2 vs 1.3 billion" the figures share a unit, and in "95c vs $1.02" they do not.
        if (new_unit and old_unit) or not abs(new) / 3 <= abs(old) <= abs(new) * 3:
            new, old = new * SCALES.get(new_unit, 1), old * SCALES.get(old_unit, 1)
        # "$50 a share, an estimated $4.4B" compares nothing, though small profits do vary so much.
        if max(abs(new), abs(old)) > 20 * max(min(abs(new), abs(old)), 1):
            return None
        return round(_worth(new, kinds["new"]) - _worth(old, kinds["old"]), 9)

    def _figure(self, match: re.Match[bytes], group: str) -> tuple[float, str]:
        """A figure, or the middle of a range, and its unit. "Down 2%" is -2%."""
        written, *scale = self._said(match, group)
        low, high, unit = re.findall(_FIGURE, written)[0]
        middle = (float(low.replace(",", "")) + float((high or low).replace(",", ""))) / 2
        if unit == "%" and self._falls[match.start(group) - 1]:
            middle = -abs(middle)
        return middle, scale[0] if scale else unit


def _are_years(old: str, new: float) -> bool:
    """Whether this is "from 2019 to 2021": no target moves by so small a share."""
    return old.isdigit() and 1900 <= int(old) < 2100 and abs(new - int(old)) <= 25


def _worth(figure: float, kind: bytes) -> float:
    if kind == b"L":
        return -abs(figure)
    return -figure if kind == b"B" else figure
