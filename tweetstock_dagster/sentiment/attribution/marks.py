"""A post's words, with marks for its tickers and its layout, which a lexicon does not see."""

import re
from dataclasses import dataclass, replace
from itertools import groupby
from os.path import commonprefix

import numpy as np
import polars as pl

from tweetstock_dagster.sentiment.words import TOKEN, words_of
from tweetstock_dagster.text import cashtags
from tweetstock_dagster.text.mentions import Names, owners_of, spaced
from tweetstock_dagster.text.split import Split, applied, at_spaces, of_lists

# Control characters, which are taken out of the texts first. The last follows a line's full stop.
_OPEN, _CUT, NEW_LINE = "\x02", "\x03", "\x04"
_LAYOUT = rf"[{NEW_LINE}<>/|&•—–]|^#|^[-+]+$"
_BETWEEN_WORDS = r"[[:space:][:punct:]’–—]+"


@dataclass(frozen=True)
class Marked:
    """`symbols` has the ticker of each distinct piece of `split`, or null."""

    split: Split
    symbols: pl.Series
    is_ticker: np.ndarray
    is_word: np.ndarray


def read_marked(texts: pl.Series, names: Names) -> Marked:
    """`texts` have no links or handles."""
    texts = applied(texts, pl.first().str.replace_many([_OPEN, _CUT, NEW_LINE], [" "]))
    # A cashtag is looked for once in each distinct piece, but a name may span several pieces.
    if owners := owners_of(names):
        pieces = _with_symbols(texts, owners)
        split = pieces.refine(_words(at_spaces(pieces.distinct)))
    else:
        pieces = at_spaces(texts)
        split = pieces.refine(_words(_with_symbols(pieces.distinct, {})))

    is_ticker = pl.first().str.starts_with(_OPEN)
    symbol = pl.when(is_ticker).then(pl.first().str.slice(1).str.to_uppercase())
    return Marked(
        split,
        applied(split.distinct, symbol),
        split.flags(is_ticker),
        split.flags(~is_ticker & ~pl.first().str.contains(f"^(?:{_LAYOUT})$")),
    )


def _words(pieces: Split) -> Split:
    lines = pl.first().str.replace_all("\n", "\n" + NEW_LINE, literal=True)
    found = applied(pieces.distinct, words_of(lines, f"^{_OPEN}.+|{TOKEN}|{_LAYOUT}"))
    return pieces.refine(of_lists(found))


def _with_symbols(texts: pl.Series, owners: dict[str, list[str]]) -> Split:
    """The texts cut around each cashtag and name, which become the marks of their tickers."""
    pattern = cashtags.CANDIDATE
    if owners:
        names = _longest_of(sorted(name.strip() for name in owners))
        pattern += rf"|(?-u:\b{{start-half}})(?i:{names})(?-u:\b{{end-half}})"
    wrapped = applied(texts, pl.first().str.replace_all(pattern, f"{_CUT}{_OPEN}${{0}}{_CUT}"))
    cut = at_spaces(wrapped, space=_CUT)
    at = cut.distinct.str.starts_with(_OPEN).arg_true()
    if at.is_empty():
        return cut
    spellings = cut.distinct.gather(at).str.slice(1).alias("spelling")
    spelling = pl.col("spelling")
    tickers = (
        pl.when(spelling.str.starts_with("$"))
        .then(pl.concat_list(cashtags.symbol_of(spellings)))
        .otherwise(
            spaced(spelling).replace_strict(owners, default=None, return_dtype=pl.List(pl.String))
        )
    )
    marks = tickers.list.eval(_OPEN + pl.element()).list.join(" ").fill_null("")
    return replace(cut, distinct=cut.distinct.scatter(at, applied(spellings, marks)))


def _longest_of(names: list[str]) -> str:
    """A pattern for sorted names. Those that start alike share a branch, or thousands are slow."""
    shared = commonprefix(names)  # noqa: RUF071
    start = _BETWEEN_WORDS.join(map(re.escape, shared.split(" ")))
    if len(names) == 1:
        return start
    rests = [name.removeprefix(shared) for name in names]
    branches = [_longest_of(list(alike)) for _, alike in groupby(rests, lambda rest: rest[:1])]
    # An empty rest sorts first, and must be tried last.
    return f"{start}(?:{'|'.join(reversed(branches))})"
