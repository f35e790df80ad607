"""Porter stems."""

from collections.abc import Callable
from functools import cache

import polars as pl

from tweetstock_dagster.text.split import Split
from tweetstock_dagster.text.tokens import STOP_WORDS
from tweetstock_dagster.workers import LIBRARIES


def stems(words: Split) -> pl.Series:
    """Each text's stems, without stop words."""
    distinct = LIBRARIES.call(_stem_all, words.distinct.to_list())
    return words.renamed(pl.Series(distinct, dtype=pl.String)).lists()


def _stem_all(words: list[str]) -> list[str | None]:
    return list(map(_stemmer(), words))


@cache
def _stemmer() -> Callable[[str], str | None]:
    from nltk.stem.porter import PorterStemmer

    porter = PorterStemmer()
    return cache(lambda word: None if word in STOP_WORDS else porter.stem(word.removesuffix("'s")))
