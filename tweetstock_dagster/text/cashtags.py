"""The symbols that a text names with a dollar sign."""

import polars as pl

from tweetstock_dagster.market.symbols import canonical
from tweetstock_dagster.text.tokens import CASHTAG, STOP_WORDS, without_links

# Mathematics between dollar signs, and a spreadsheet's cell. The regex engine cannot look ahead, so
# these are matched in a cashtag's place, and then dropped because they are no symbols.
_FORMULA = (
    r"(?-u:\B)\$(?:"
    r"[A-Za-z]\$[^$]"  # $D$ and $C$25
    r"|[A-Za-z]{1,2}(?:[_=+<>(][^\s$]*)?\$(?:[^$^0-9A-Za-z]|$)"  # $pp$ and $D=4$
    r"|[A-Za-z]{1,2}(?:\^[{*+0-9A-Za-z-]| ?\\[A-Za-z])"  # $D^{*} and $T \to 0
    r")"
)
CANDIDATE = f"{_FORMULA}|{CASHTAG}"
# After a dollar sign that stands for money, as in "more $so I can", unless written in capitals.
_PLAIN_WORDS = sorted(STOP_WORDS | {"all", "no", "not", "now", "off", "out", "up", "well", "yet"})


def cashtags_of(texts: pl.Series) -> pl.Series:
    """The distinct symbols of each text's cashtags."""
    return symbols(texts.to_frame().select(candidates(without_links(pl.first()))).to_series())


def candidates(text: pl.Expr) -> pl.Expr:
    """Whatever looks like a cashtag, for `symbols` to judge."""
    return text.str.extract_all(CANDIDATE)


def symbols(candidate_lists: pl.Series) -> pl.Series:
    """The distinct symbols in each list of candidates."""
    from tweetstock_dagster.text.split import of_lists  # With NumPy, which quick commands spare.

    tags = of_lists(candidate_lists)
    return tags.renamed(symbol_of(tags.distinct)).lists().list.unique(maintain_order=True)


def symbol_of(tags: pl.Series) -> pl.Series:
    """Each candidate's symbol, or null if it is none."""
    tag = pl.first().str.strip_prefix("$")
    is_word = tag.str.to_lowercase().is_in(_PLAIN_WORDS) & (tag != tag.str.to_uppercase())
    return tags.to_frame().select(pl.when(~is_word).then(canonical(tag))).to_series()
