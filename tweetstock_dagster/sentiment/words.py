"""The words that a lexicon sees, and the base forms that they may stand for."""

from dataclasses import dataclass, field
from functools import cached_property
from string import ascii_lowercase

import numpy as np
import polars as pl

from tweetstock_dagster.text.split import Split, applied, of_lists

_NUMBER = r"[0-9]+(?:[.,][0-9]+)*"
TOKEN = "|".join(
    (
        rf"^[+-]{_NUMBER}%?|[+-]{_NUMBER}%",  # a move; the dash of "2-3%" and "covid-19" is none
        rf"{_NUMBER}(?:-{_NUMBER})?(?:%|\p{{L}}*)",  # 5%, 150c, 10x
        r"^\p{L}[/&]\p{L}(?-u:\b)",  # b/o, h&s
        r"\p{L}+[0-9]*",
        r"^[:;]-?[()]",
        r"\$\$|[.,;:!?]",
        r"[\p{Extended_Pictographic}\p{So}↑↓→]",
    )
)
_REWRITES = (
    dict.fromkeys(["'", "’", "‘", "`", "&#39;", "&quot;", "\ufffd"], "")
    | {"\n": ". ", "…": ".", "$(": "-", "($0.": "-0."}
    | dict.fromkeys(["->", "-&gt;", "=>", "=&gt;", "➡", "➔", "➜", "⇒"], "→")
    | {"&amp;": "&", "&gt;": ">", "&lt;": "<", "−": "-", "+$": "+", "-$": "-"}
    | {"...": ".", "..": ".", "$$$": "$$"}
)
# In a term, # stands for any number: "+#%", "#c".
_SHAPE = r"^[+-]?#[%cpx]?$"

# These, and numbers, may come between the words of a phrase: "sold [all of my 20] puts".
FILLERS = """
    a an the my your ur his her their our its this that these those some all any more few of
    is are am was were be been being get gets got getting has have had just now still also very
    really so too will would gonna already again yet only even further another much every them it
""".split()  # noqa: SIM905

_IRREGULAR_FORMS = """
    be:is,are,am,was,were,been beat:beaten begin:began,begun bleed:bled blow:blew,blown
    break:broke,broken bring:brought build:built burn:burnt buy:bought catch:caught come:came
    die:dying eat:ate,eaten fall:fell,fallen feel:felt find:found fly:flew,flown get:got,gotten
    give:gave,given go:goes,going,goin,went,gone grow:grew,grown have:has,had hold:held keep:kept
    lead:led leave:left lie:lying lose:lost make:made meet:met pay:paid ride:rode rise:rose,risen
    run:ran say:said see:saw,seen sell:sold send:sent shake:shook,shaken shoot:shot
    shrink:shrank,shrunk sink:sank,sunk slide:slid spend:spent stick:stuck strike:struck
    swing:swung take:took,taken tell:told think:thought throw:threw,thrown win:won
    withdraw:withdrew,withdrawn write:wrote,written
"""
_IRREGULAR = {
    form: entry.partition(":")[0]
    for entry in _IRREGULAR_FORMS.split()
    for form in entry.partition(":")[2].split(",")
}
# These look like inflections, but are words of their own.
_NOT_INFLECTED = """
    shorts longs bears bulls puts calls bearing longing news goods patients futures odds
    united marketing offering evening
""".split()  # noqa: SIM905
# Endings and what replaces them, the likeliest first. "in" is a dropped g: "rippin".
_ENDINGS = (
    ("ies", "y"), ("ied", "y"), ("s", ""), ("es", ""), ("ed", "e"), ("ed", ""),
    ("ing", "e"), ("ing", ""), ("in", "ing"),
)  # fmt: skip
_DOUBLED = "(?:" + "|".join(c * 2 for c in "bdglmnprt") + ")(?:ed|ing?)$"
_STRETCHED = "|".join(f"({c}){c}{{2,}}" for c in ascii_lowercase)
_ANY_LETTER = "".join(f"${{{i}}}" for i in range(1, 27))


def words_of(pieces: pl.Expr, pattern: str = TOKEN) -> pl.Expr:
    """The words in each piece of text that has no spaces."""
    plain = pieces.str.to_lowercase().str.replace_many(_REWRITES, leftmost=True)
    return plain.str.strip_chars_start("(").str.extract_all(pattern)


def as_terms(texts: pl.Series) -> pl.Series:
    """Terms as people write them, spelled as the scorer sees them: "Sell-off" is "sell off"."""
    words = words_of(pl.element(), f"{_SHAPE}|{TOKEN}").list.join(" ")
    return texts.str.extract_all(r"\S+").list.eval(words.filter(words != "")).list.join(" ")


@dataclass(frozen=True)
class Words:
    """Texts as lower-case words, numbers, emoji and punctuation, shared by every lexicon."""

    split: Split
    # What each lexicon has made of the distinct words.
    forms: dict[object, tuple[np.ndarray, np.ndarray]] = field(default_factory=dict)

    @classmethod
    def of(cls, pieces: Split) -> Words:
        tokens = applied(pieces.distinct, words_of(pl.first()))
        return cls(pieces.refine(of_lists(tokens)))

    def rearranged(self, split: Split) -> Words:
        """Other texts made of the same distinct words, whose base forms need no second search."""
        words = Words(split, self.forms)
        vars(words).update(bases=self.bases)
        return words

    @cached_property
    def bases(self) -> pl.DataFrame:
        """Each distinct word's possible `base` forms by its `code`, the likeliest first."""
        word = pl.col("piece")
        words = self.split.distinct.to_frame().with_row_index("code").lazy()
        words = words.remove(word.is_in(_NOT_INFLECTED))
        stem = word.str.replace("(?:ed|ing?)$", "").str.head(-1)
        shape = word.str.replace(f"{_NUMBER}(?:-{_NUMBER})?(?:k|m|b|mm|bn|mil|s)?", "#")
        rules = [
            (word.is_in(list(_IRREGULAR)), word.replace(_IRREGULAR)),
            (word.str.contains("^[+-]?[0-9]"), shape),
            *(
                (
                    word.str.ends_with(ending) & (word.str.len_bytes() > len(ending) + 2),
                    word.str.strip_suffix(ending) + replacement,
                )
                for ending, replacement in _ENDINGS
            ),
            (word.str.contains(_DOUBLED), stem),
        ]
        stretched = words.filter(word.str.contains(_STRETCHED))
        return pl.concat(
            [words.filter(applies).select("code", base=base) for applies, base in rules]
            + [
                stretched.select("code", base=word.str.replace_all(_STRETCHED, _ANY_LETTER * n))
                for n in (2, 1)
            ]
        ).collect(engine="in-memory")

    @cached_property
    def is_filler(self) -> np.ndarray:
        """For each distinct word."""
        return self.split.flags(pl.first().is_in(FILLERS) | pl.first().str.contains("^[0-9]"))
