"""Gives each mention of a ticker that ticker's own score."""

from collections.abc import Sequence

import polars as pl

from tweetstock_dagster.sentiment.attribution.tickers import score_tickers
from tweetstock_dagster.sentiment.scorer import Scorer
from tweetstock_dagster.settings.features import Alias
from tweetstock_dagster.text.mentions import Names, resolved
from tweetstock_dagster.text.tokens import CASHTAG

_ONE_GROUP = f"^[^$]*(?:{CASHTAG} +)*{CASHTAG}[^$]*$"
# A join on one number takes a third of the time of one on two strings.
_MENTION = pl.struct("post_id", "ticker").hash().alias("mention")


def with_own_scores(
    mentions: pl.DataFrame,
    posts: pl.DataFrame,
    scorer: Scorer,
    aliases: Sequence[Alias],
    names: Names,
) -> pl.DataFrame:
    """The mentions, whose `sswn` is the whole post's, with the ticker's own in its place.

    The whole post's stays where the post's cashtags are all in a row, as the two are then the same,
    and where only the source gives the ticker.
    """
    by_name = mentions.filter(matched_by="name")["post_id"].implode()
    has_groups = (pl.col("cashtags").list.len() > 1) & ~pl.col("text").str.contains(_ONE_GROUP)
    posts = posts.filter(has_groups | pl.col("post_id").is_in(by_name))
    own = score_tickers(posts["text"], scorer, names)
    own = own.hstack(posts.select("post_id", day=pl.col("created_at").dt.date())[own["row"]])
    # A name stands for its ticker as it is, and a cashtag for what its symbol meant that day.
    meant = own.with_columns(resolved(own, aliases))
    own = pl.concat([meant, own.filter(own["ticker"] != meant["ticker"])])
    # Of two symbols for one ticker, the one of which more is said counts.
    strongest = own.group_by(_MENTION).agg(low=pl.min("sswn"), high=pl.max("sswn"))
    low, high = pl.col("low"), pl.col("high")
    return (
        mentions.with_columns(_MENTION)
        .join(strongest, on="mention", how="left", maintain_order="left")
        .with_columns(sswn=pl.coalesce(pl.when(high >= -low).then(high).otherwise(low), "sswn"))
        .drop("mention", "low", "high")
    )
