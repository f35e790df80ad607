"""How many of an ingest's rows are new to the lake."""

import polars as pl

from tweetstock_dagster.lake.store import Lake
from tweetstock_dagster.sources.ledger import disputes, merge, staging

_TEXT_WEIGHT = 5  # A whole post takes about as much memory as this many ids.


def new_rows(rows: pl.LazyFrame, before: pl.LazyFrame, columns: tuple[str, ...]) -> int:
    """The distinct rows whose `columns` are not in `before`."""
    key, count = pl.struct(columns).hash().alias("key"), 0
    size = rows.select(pl.len()).collect().item()
    for share in staging.shares(pl.col("key"), size) if size else ():
        own = rows.select(key).filter(share).unique().collect().lazy()
        known = before.select(key).join(own, on="key", how="semi")
        count += own.join(known, on="key", how="anti").select(pl.len()).collect().item()
    return count


def new_posts(lake: Lake, entries: pl.DataFrame, earlier: pl.DataFrame) -> int:
    """By how many rows `raw_tweets` grows."""
    rows, before = (staging.scan(lake, "posts", files) for files in (entries, earlier))
    count = new_rows(rows.filter("trusted_id"), before.filter("trusted_id"), ("post_id",))
    now = pl.concat([earlier, entries])
    # A post that these files date otherwise leaves a day that they may not have.
    redated = disputes.rows(lake, now).join(rows, on="post_id", how="semi").select(staging.POST_DAY)
    days = entries["post_days"].explode().append(redated.collect().to_series()).drop_nulls().sort()
    old, both = (merge.settled_rows(lake, files, days[0], days[-1]) for files in (earlier, now))
    # Only within a minute can a row with no trusted id be a copy of another.
    minute = pl.col("created_at").dt.truncate("1m")
    doubtful = both.remove("trusted_id").group_by(minute=minute).len().collect()
    if doubtful.is_empty():
        return count
    for share in staging.shares(pl.col("minute"), _TEXT_WEIGHT * int(doubtful["len"].sum())):
        is_near = minute.is_in(doubtful.filter(share)["minute"].implode())
        count += _without_trusted_id(both.filter(is_near))
        count -= _without_trusted_id(old.filter(is_near))
    return max(count, 0)


def _without_trusted_id(rows: pl.LazyFrame) -> int:
    """How many posts the merge finds that no row has a trusted id for."""
    posts = merge.identify(rows.collect()).group_by("identity").agg(pl.any("trusted_id"))
    return len(posts.remove("trusted_id"))
