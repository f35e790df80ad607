"""The paper's sentiment knowledge base: subjective term#POS entries, scored by information gain."""

import polars as pl

from tweetstock_dagster.sentiment.build.sentiwordnet import OBJECTIVE, SENTIMENT, STRENGTH

# A synset is subjective when its objective score is below this.
OBJECTIVE_BELOW = 0.75
# Entries with less gain are dropped. It is in bits over all senses: a lone sense gives about 1.
MIN_GAIN = 0.3


def _entropy(positive: pl.Expr, negative: pl.Expr) -> pl.Expr:
    """The bits needed to tell the classes of that many senses."""
    total = positive + negative
    return -pl.sum_horizontal(
        pl.when(count > 0).then(count * (count / total).log(2)) for count in (positive, negative)
    )


def information_gain(positive: pl.Expr, negative: pl.Expr) -> pl.Expr:
    """Equation 4 times the number of senses, from each entry's counts in the two classes."""
    absent = _entropy(positive.sum() - positive, negative.sum() - negative)
    return _entropy(positive.sum(), negative.sum()) - _entropy(positive, negative) - absent


def knowledge_base(senses: pl.DataFrame, committee: pl.DataFrame) -> pl.DataFrame:
    """`term`, `pos`, `score` and `origin`, from SentiWordNet's and the committee's mean scores."""
    subjective = (OBJECTIVE < OBJECTIVE_BELOW) & (SENTIMENT != 0)
    ups, downs, gain = pl.col("ups"), pl.col("downs"), pl.col("gain")
    return (
        senses.join(committee, on="synset", suffix="_committee", maintain_order="left")
        .with_columns(
            *((pl.col(s) + pl.col(f"{s}_committee")) / 2 for s in ("positive", "negative")),
            in_swn=SENTIMENT != 0,
        )
        .group_by("term", "pos")
        .agg(
            ups=(subjective & (SENTIMENT > 0)).sum().cast(pl.Float64),
            downs=(subjective & (SENTIMENT < 0)).sum().cast(pl.Float64),
            strength=STRENGTH,
            in_swn=pl.col("in_swn").any(),
        )
        .filter(ups + downs > 0)
        .with_columns(gain=information_gain(ups, downs))
        .filter(gain >= MIN_GAIN, pl.col("strength") * (ups - downs) > 0)
        .select(
            "term",
            "pos",
            # Each bit of gain halves the doubt about the entry's strength.
            score=pl.col("strength") * (1 - 0.5**gain),
            origin=pl.when("in_swn").then(pl.lit("swn")).otherwise(pl.lit("seeds")),
        )
        .sort("term", "pos")
    )
