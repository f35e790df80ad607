import polars as pl
import pytest
from polars.testing import assert_frame_equal

from tweetstock_dagster.engine.execute import build
from tweetstock_dagster.lake.columns import KEY
from tweetstock_dagster.sources import synthetic
from tweetstock_dagster.sources.demo import demo_lake


@pytest.fixture(scope="module")
def demo(tmp_path_factory):
    lake = demo_lake(tmp_path_factory.mktemp("demo"))
    build(lake, stages=["hourly_panel", "overnight_sentiment", "activity"])
    return lake


def test_the_hours_add_up_to_the_days(demo):
    hours = demo.read("hourly_bars").sort("ends_at")
    days = hours.group_by(KEY).agg(
        pl.first("open"), pl.max("high"), pl.min("low"), pl.last("close"), pl.sum("volume")
    )
    assert_frame_equal(days.sort(KEY), demo.read("prices", days.columns).sort(KEY))


@pytest.mark.parametrize(
    ("signal", "outcome"),
    [
        ("overnight_attention", "day_volume"),
        ("overnight_attention", "day_range"),
        ("hour_sswn", "forward_return_1h"),
        ("hour_attention", "volume_1h"),
    ],
)
def test_each_effect_is_in_three_tickers_only(demo, signal, outcome):
    rows = demo.read("hourly_panel")
    if signal not in rows.columns:
        rows = demo.read("overnight_sentiment").join(demo.read("activity"), on=KEY)
    planted = pl.col("ticker").is_in(synthetic.symbols(3))
    found = dict(
        rows.drop_nulls([signal, outcome]).group_by(planted).agg(pl.corr(signal, outcome)).rows()
    )
    assert found[True] > 0.2
    assert abs(found[False]) < 0.08
