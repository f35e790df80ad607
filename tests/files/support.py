"""Reading what a lake would hold, without running the pipeline."""

from datetime import date
from pathlib import Path

import polars as pl

from tweetstock_dagster.market import prices
from tweetstock_dagster.sources.ledger import selections, staging
from tweetstock_dagster.sources.ledger.ingest import ingest
from tweetstock_dagster.sources.ledger.merge import merged_posts
from tweetstock_dagster.sources.options import Options

SAMPLES = Path(__file__).parent / "samples"
V1 = SAMPLES / "posts/twitter_v1_stream.jsonl"
YAHOO = SAMPLES / "prices/yahoo_classic.csv"


def posts(lake):
    return merged_posts(lake, date.min, date.max)


def bars(lake):
    tickers = staging.ledger(lake)["price_tickers"].explode().drop_nulls()
    merged = prices.merge(selections.prices(lake, set(tickers)), selections.splits(lake))
    return merged.drop("overruled")


def rejected(lake):
    return lake.read("rejected_rows", ["line", "reason"]).sort("line").rows()


def write(lake, name, content):
    path = lake.root.parent / "files" / name
    path.parent.mkdir(parents=True, exist_ok=True)
    path.write_bytes(content.encode() if isinstance(content, str) else content)
    return path


def take(lake, name, content, **options):
    """Ingests a file that has to load."""
    summary = ingest(lake, [write(lake, name, content)], Options(**options))
    assert not summary.failed
    return summary


def refusal(lake, name, content, **options):
    """The message for a file that has to be refused."""
    (problem,) = ingest(lake, [write(lake, name, content)], Options(**options)).failed
    return problem.reason


def expected_posts():
    return pl.read_csv(
        SAMPLES / "expected_posts.csv",
        schema_overrides={"post_id": pl.String},
        try_parse_dates=True,
    )


def expected_bars(*tickers):
    every = pl.read_csv(SAMPLES / "expected_prices.csv", try_parse_dates=True)
    return every.filter(pl.col("ticker").is_in(tickers))
