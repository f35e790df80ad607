"""SentiWordNet 3.0 as a table of senses, and the paper's equations 1 to 3."""

import polars as pl
from nltk.corpus import sentiwordnet, stopwords

from tweetstock_dagster.sentiment.context import NEGATORS
from tweetstock_dagster.sentiment.words import as_terms

OBJECTIVE = 1 - (pl.col("positive") + pl.col("negative"))  # equation 1
SENTIMENT = pl.col("positive") - pl.col("negative")  # equation 2
# Equation 3, over one term#POS. Dividing by the weights keeps it within [-1, 1].
STRENGTH = (SENTIMENT / pl.col("rank")).sum() / (1 / pl.col("rank")).sum()


def read_senses() -> pl.DataFrame:
    """One row per term and synset: `synset`, `pos`, `positive`, `negative`, `term`, `rank`."""
    lines = pl.Series(sentiwordnet.raw().splitlines())
    fields = ["pos", "offset", "positive", "negative", "lemma", "gloss"]
    senses = (
        lines.filter(lines.str.contains(r"^[anrv]\t"))
        .str.split("\t")
        .list.to_struct(fields=fields)
        .struct.unnest()
        .with_columns(pl.col("lemma").str.split(" "))
        .explode("lemma")
        .select(
            "pos",
            pl.col("positive", "negative").cast(pl.Float64),
            "gloss",
            synset=pl.col("pos") + pl.col("offset"),
            lemma=pl.col("lemma").str.replace("#[0-9]+$", ""),
            rank=pl.col("lemma").str.extract("#([0-9]+)$").cast(pl.Int64),
        )
    )
    return senses.with_columns(term=as_terms(senses["lemma"]))


def is_content_term() -> pl.Expr:
    """Stop words are left out, as in the paper, and negators are the scorer's business."""
    stop = [*as_terms(pl.Series(stopwords.words("english"))), *NEGATORS]
    return ~pl.col("term").is_in(stop) & pl.col("term").str.contains("^[a-z][a-z ]+$")


def swn_table(senses: pl.DataFrame) -> pl.DataFrame:
    """The strength of each term#POS, for the terms that have any."""
    return (
        senses.filter(is_content_term())
        .group_by("term", "pos")
        .agg(score=STRENGTH.round(4))
        .filter((pl.col("score") != 0).any().over("term"))
        .with_columns(origin=pl.lit("swn"))
        .sort("term", "pos")
    )
