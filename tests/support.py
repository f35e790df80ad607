"""Lakes for tests."""

from tweetstock_dagster.lake.store import Lake
from tweetstock_dagster.pipeline.execute import build
from tweetstock_dagster.sources import synthetic
from tweetstock_dagster.sources.ingest import ingest_frames


def feature_lake(path, **market):
    """A lake of a synthetic market, built through `features`."""
    lake, sample = Lake.open(path), synthetic.market(**market)
    ingest_frames(lake, "synthetic", sample.posts, sample.prices)
    build(lake, "features")
    return lake
