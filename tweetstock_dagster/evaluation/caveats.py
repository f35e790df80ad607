"""What is wrong with the posts behind a verdict, when it is enough to change what it means."""

import polars as pl

MOST_EXCLUDED = 0.8
MANY_CUT_SHORT = 0.2
# Exports mark a shortened text with an ellipsis, which a link to the whole post may follow.
_CUT_SHORT = r"…\s*(https?://\S*\s*)?$"


def about_posts(raw_tweets: pl.LazyFrame, clean_tweets: pl.LazyFrame) -> list[str]:
    """A sentence for each fault."""
    sentences = []
    reasons = clean_tweets.group_by("exclusion_reason").len().collect(engine="streaming")
    excluded = (
        reasons.with_columns(pl.col("len") / pl.sum("len"))
        .drop_nulls()
        .sort("len", "exclusion_reason")
    )
    if (share := excluded["len"].sum()) >= MOST_EXCLUDED:
        sentences.append(
            f"{share:.1%} of the posts were excluded, most often as "
            f"{excluded['exclusion_reason'][-1]}, so the verdict rests on the few that are left. "
            "Check the [cleaning] settings."
        )
    is_cut_short = pl.col("text").str.contains(_CUT_SHORT)
    share = raw_tweets.select(is_cut_short.mean()).collect(engine="streaming").item() or 0
    if share >= MANY_CUT_SHORT:
        sentences.append(
            f'{share:.1%} of the posts were cut short ("…"), so only their beginnings were scored. '
            "Ingest an export that has the full texts."
        )
    return sentences
