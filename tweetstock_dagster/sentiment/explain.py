"""The terms behind SSWN's scores."""

from collections.abc import Iterable, Sequence

import numpy as np
import polars as pl

from tweetstock_dagster.sentiment.attribution.tickers import Attribution
from tweetstock_dagster.sentiment.scorer import Hits, Scorer
from tweetstock_dagster.sentiment.scoring import read
from tweetstock_dagster.sentiment.words import Words
from tweetstock_dagster.settings.features import Alias
from tweetstock_dagster.text.mentions import Names, resolved


def contributions(texts: Iterable[str | None], scorer: Scorer) -> pl.DataFrame:
    """One row per entry found, in reading order.

    It has the text's `row`, the `words` that matched, the entry's `term`, `origin` and `score`, the
    `factor` of its context, and the `weight` that it adds to the sum.
    """
    words = read(texts)
    return _described(words, scorer.hits(words), scorer)


def ticker_contributions(texts: pl.Series, scorer: Scorer, names: Names) -> pl.DataFrame:
    """The same for each `ticker` named. A comparison or swap has the origin "rule"."""
    found = Attribution(texts, scorer, names)
    terms = _described(found.words, found.hits, scorer).rename({"row": "source"})
    rules = found.relations.select(
        source=pl.row_index() + len(found.words.split),
        words=pl.col("words").str.replace("@", "…").str.strip_chars() + " …",
        term="name",
        origin=pl.lit("rule"),
        score="lean",
        factor=pl.lit(1.0),
        weight="lean",
    )
    return (
        pl.concat([terms, rules], how="vertical_relaxed")
        .cast({"source": pl.Int64})
        .join(found.shares(), on="source", maintain_order="left_right")
        .with_columns(pl.col("factor", "weight") * pl.col("share"))
        .select("row", "ticker", "words", "term", "origin", "score", "factor", "weight")
    )


def terms_about(
    ticker: str, posts: pl.DataFrame, scorer: Scorer, aliases: Sequence[Alias], names: Names
) -> pl.DataFrame:
    """The contributions to one ticker's scores in its rows of `session_tweets`, with `text`."""
    own = ticker_contributions(posts["text"], scorer, names)
    own = own.with_columns(day=posts["created_at"].dt.date().gather(own["row"]))
    own = own.filter((own["ticker"] == ticker) | (resolved(own, aliases) == ticker))
    whole = contributions(posts["text"], scorer)
    whole = whole.filter(posts["matched_by"].gather(whole["row"]) == "source")
    return pl.concat([own.select(whole.columns), whole], how="vertical_relaxed")


def _described(words: Words, hits: Hits, scorer: Scorer) -> pl.DataFrame:
    found = scorer.entries[hits.entry].with_columns(
        row=hits.row,
        words=words.split.joined(hits.first, hits.last + 1),
        factor=hits.factor,
        weight=scorer.weights(hits),
    )
    return found[np.lexsort((hits.last, hits.first))].select(
        "row", "words", "term", "origin", "score", "factor", "weight"
    )
