"""The first stages: what was ingested, merged into one row per post and one per bar."""

from tweetstock_dagster.lake.store import Lake
from tweetstock_dagster.lake.tables.sources import INGESTED_FILES, PRICES, RAW_TWEETS
from tweetstock_dagster.market import prices
from tweetstock_dagster.pipeline.stage import Output, Scope, Stage
from tweetstock_dagster.sources import disputes, staging
from tweetstock_dagster.sources.merge import merged_posts


def _raw_tweets(lake: Lake, scope: Scope) -> Output:
    return Output({RAW_TWEETS.name: merged_posts(lake, scope.first, scope.last)})


def _prices(lake: Lake, scope: Scope) -> Output:
    bars = prices.merge(staging.prices(lake, scope.keys))
    return Output({PRICES.name: bars}, {"breaks": bars["break_reason"].count()})


STAGES = (
    Stage(
        RAW_TWEETS.name,
        group="sources",
        step="features",
        compute=_raw_tweets,
        tables=(RAW_TWEETS,),
        deps=(INGESTED_FILES.name,),
        code=("sources/merge.py", "sources/disputes.py"),
        inputs=disputes.fingerprint,
        partitioning="date",
    ),
    Stage(
        PRICES.name,
        group="sources",
        step="features",
        compute=_prices,
        tables=(PRICES,),
        deps=(INGESTED_FILES.name,),
        code=("market/prices.py", "market/stitching.py"),
        inputs=lambda lake: lake.settings.market.exchange,  # Its checks use the calendar.
        partitioning="ticker",
    ),
)
