"""Ids that staged rows disagree on, which a merge of one month could not see by itself.

Either a trusted id is dated to two days, or a row-number id is used for two posts. Each commit
notes the ids that it disputes, so that a lake without any never looks beyond the month at hand.
"""

import polars as pl

from tweetstock_dagster.lake.store import Lake
from tweetstock_dagster.sources.ledger import integrity, staging


def record(lake: Lake, batch: str, ledger: pl.DataFrame) -> None:
    """Notes the batch's disputed ids. `ledger` already includes the batch."""
    ledger = ledger.filter(pl.col("posts") > 0)
    entries, found = ledger.filter(batch=batch), []
    for share in staging.shares(pl.col("post_id"), int(entries["posts"].sum())):
        rows = own = staging.scan(lake, "posts", entries).filter(share)
        if ledger["batch"].n_unique() > 1:
            rows = staging.scan(lake, "posts", ledger).join(own, on="post_id", how="semi")
        found.append(_disputed(rows).collect())
    if not (ids := pl.concat(found)).is_empty():
        staging.write(ids, staging.folder(lake, batch) / integrity.DISPUTED)


def rows(lake: Lake, ledger: pl.DataFrame) -> pl.LazyFrame:
    """Every staged post whose id is in dispute."""
    folders = (staging.folder(lake, batch) for batch in ledger["batch"].unique())
    if not (paths := [path for each in folders for path in integrity.readable(each, "disputed")]):
        return staging.scan(lake, "posts", ledger.clear())
    noted = pl.scan_parquet(paths, glob=False, hive_partitioning=False)
    posts = staging.scan(lake, "posts", ledger.filter(pl.col("posts") > 0))
    found = posts.join(noted, on="post_id", how="semi")
    return found.join(_disputed(found), on="post_id", how="semi")  # An undo may have settled some.


def fingerprint(lake: Lake) -> list[str]:
    """The files in dispute. A change among them can affect days that none of them holds."""
    ledger = staging.intact(lake, staging.ledger(lake))
    files = rows(lake, ledger).select(pl.col("file_id").unique().sort())
    return files.collect().to_series().to_list()


def _disputed(posts: pl.LazyFrame) -> pl.LazyFrame:
    content = pl.struct("created_at", "text", "author")
    claims = pl.concat(
        [
            posts.filter("trusted_id").select("post_id", claim=staging.POST_DAY.hash()),
            posts.remove("trusted_id").select("post_id", claim=content.hash()),
        ]
    )
    return (
        claims.drop_nulls("post_id")
        .group_by("post_id")
        .agg(low=pl.col("claim").min(), high=pl.col("claim").max())
        .filter(pl.col("low") != pl.col("high"))
        .select("post_id")
    )
