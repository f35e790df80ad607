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
    return _shared_out(texts, scorer, names).drop("hit")


def _shared_out(texts: pl.Series, scorer: Scorer, names: Names) -> pl.DataFrame:
    """The rows of a term that counts for several tickers have the same `hit`."""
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
        .with_row_index("hit")
        .join(found.shares(), on="source", maintain_order="left_right")
        .with_columns(pl.col("factor", "weight") * pl.col("share"))
        .select("hit", "row", "ticker", "words", "term", "origin", "score", "factor", "weight")
    )


def terms_of_mentions(
    mentions: pl.DataFrame, scorer: Scorer, aliases: Sequence[Alias], names: Names
) -> pl.DataFrame:
    """The terms in rows of `session_tweets` that have their `text`, in reading order.

    A term that is about another ticker than its row's has a `weight` of 0.
    """
    shares = _shared_out(mentions["text"], scorer, names)
    about = mentions.select("ticker", "matched_by", day=pl.col("created_at").dt.date())
    about = about[shares["row"]]
    meant = resolved(shares.with_columns(about["day"]), aliases)
    is_own = (shares["ticker"] == about["ticker"]) | (meant == about["ticker"])
    named = (
        shares.with_columns(pl.col("weight") * is_own)
        .filter(about["matched_by"] != "source")
        .group_by("row", "hit", maintain_order=True)
        .agg(pl.first("words", "term", "origin", "score"), pl.sum("weight"))
        .drop("hit")
    )
    # Where only the source gives the ticker, the whole text is about it.
    unnamed = mentions.select(pl.when(pl.col("matched_by") == "source").then("text")).to_series()
    whole = contributions(unnamed, scorer).drop("factor")
    return pl.concat([named, whole], how="vertical_relaxed")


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
