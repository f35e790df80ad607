"""Taking in posts, prices and labels that are frames already."""

import polars as pl

from tweetstock_dagster.lake.store import Lake
from tweetstock_dagster.market.intraday import unsound
from tweetstock_dagster.market.prices import impossible
from tweetstock_dagster.sources.files import streams
from tweetstock_dagster.sources.ledger import staging
from tweetstock_dagster.sources.ledger.batch import Batch, Entry
from tweetstock_dagster.sources.ledger.staging import Rows


def ingest_frames(
    lake: Lake,
    name: str,
    posts: pl.DataFrame | None = None,
    prices: pl.DataFrame | None = None,
    labels: pl.DataFrame | None = None,
    intraday: pl.DataFrame | None = None,
) -> bool:
    """Stages frames as one ledger entry, and says whether they were new.

    Columns are those of `raw_tweets`, `prices`, `selections.labels` and `intraday_prices`. Optional
    ones may be absent.
    """
    given: Rows = {}
    if posts is not None:
        given["posts"] = staging.conform("posts", posts).with_columns(
            pl.col("is_repost").fill_null(False), trusted_id=pl.col("post_id").is_not_null()
        )
    if prices is not None:
        given["prices"] = staging.conform("prices", prices).with_columns(line=pl.row_index() + 1)
        bar = pl.format("{} {}", "ticker", "session")
        given["rejected"] = (
            given["prices"].select("line", reason=impossible(), content=bar).drop_nulls("reason")
        )
    if intraday is not None:
        bars = staging.conform("intraday", intraday).with_columns(line=pl.row_index() + 1)
        given["intraday"] = bars.filter(unsound().is_null())
        bar = pl.format("{} {}", "ticker", "starts_at")
        rejected = bars.select("line", reason=unsound(), content=bar).drop_nulls("reason")
        given["rejected"] = pl.concat([given.get("rejected", rejected.clear()), rejected])
    if labels is not None:
        given["labels"] = staging.conform("labels", labels)
    content = "".join(frame.write_ndjson() for frame in given.values())
    if not content:
        return False
    file_id, batch = streams.digest(content.encode()), Batch(lake)
    batch.add({kind: frame.with_columns(file_id=pl.lit(file_id)) for kind, frame in given.items()})
    return not batch.commit([Entry(file_id, name, "frames", file_id)]).is_empty()
