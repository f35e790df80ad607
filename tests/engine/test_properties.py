"""No feature looks ahead, and the order in which data arrives makes no difference."""

from datetime import timedelta

import numpy as np
import polars as pl
import pytest
from polars.testing import assert_frame_equal

from tests.market.hours import intraday_bars
from tests.support import assert_same_tables, built, ordered
from tweetstock_dagster.engine import execute, pieces
from tweetstock_dagster.lake.store import Lake
from tweetstock_dagster.settings import targets
from tweetstock_dagster.sources import synthetic
from tweetstock_dagster.sources.ledger.frames import ingest_frames
from tweetstock_dagster.training import panels

SAMPLE = synthetic.market(tickers=3, sessions=120, noise=True)
BARS = intraday_bars(*map(str, SAMPLE.prices["session"].unique().sort()[[0, 45]]), ticker="ZZAA")
SQL_MODELS = ("feature_panel", "labels", "hourly_sentiment")
LEVELS = pl.col("open", "high", "low", "close", "adj_close")


def assert_same_known(lakes, moment, cutoff):
    """All that the models get at the moment, up to the cutoff, is the same in both lakes."""
    now, before = (
        panels.at(lake, moment, lags=True)
        .filter(pl.col("cutoff") <= cutoff)
        .drop(*targets.BY_NAME, "forward_return_1h", strict=False)
        for lake in lakes
    )
    assert len(now) > 80 and now["cutoff"].max() == cutoff
    assert_frame_equal(now, before, rel_tol=0, abs_tol=1e-9)


def delete(rng, after_posts, after_prices):
    return SAMPLE.posts.remove(after_posts), SAMPLE.prices.remove(after_prices)


def change(rng, after_posts, after_prices):
    """Later posts copy earlier ones, every repost count is read anew, and later prices move."""
    texts = (
        pl.when(after_posts).then(pl.col("text").shuffle(int(rng.integers(99)))).otherwise("text")
    )
    shock = pl.Series(rng.uniform(0.9, 1.1, len(SAMPLE.prices)))
    return (
        SAMPLE.posts.with_columns(
            text=texts, reposts=pl.Series(rng.integers(999, size=len(SAMPLE.posts)))
        ),
        SAMPLE.prices.with_columns(LEVELS * pl.when(after_prices).then(shock).otherwise(1)),
    )


def split_later(rng, after_posts, after_prices):
    return SAMPLE.posts, SAMPLE.prices.with_columns(LEVELS / 4, pl.col("volume") * 4)


@pytest.mark.parametrize(("seed", "alter"), list(enumerate([delete, change, split_later, change])))
def test_what_happens_after_a_cutoff_changes_no_earlier_feature(
    seed, alter, lake, small_lake_template
):
    rng = np.random.default_rng(seed)
    feed = small_lake_template.read("feed_sessions").sort("session").remove("feed_down")
    session, cutoff = feed.select("session", "cutoff").row(int(rng.integers(30, len(feed) - 5)))
    built(
        lake, *alter(rng, pl.col("created_at") > cutoff, pl.col("session") > session), panels.TABLES
    )
    for table in ("session_tweets", "daily_sentiment", "price_features", "feature_panel"):
        now, before = (
            ordered(each.read(table).filter(pl.col("session") <= session))
            for each in (lake, small_lake_template)
        )
        assert len(now) > 80
        assert_frame_equal(now, before, check_exact=True)
    assert_same_known((lake, small_lake_template), "close", cutoff)


def strict_lake(path, posts, prices, intraday):
    """Its feed is down in a session that has only some of its posts."""
    lake = Lake.open(path).override({"market": {"outage_share": 0.7, "outage_min_median": 1}})
    ingest_frames(lake, "test", posts, prices, intraday=intraday)
    execute.build(lake, stages=panels.TABLES)
    return lake


@pytest.fixture(scope="module")
def unaltered(tmp_path_factory):
    return strict_lake(tmp_path_factory.mktemp("unaltered"), SAMPLE.posts, SAMPLE.prices, BARS)


def cut_off(rng, after_posts, after_prices):
    """The collector stops at the moment, which makes the session as a whole an outage."""
    later = SAMPLE.posts.filter(after_posts)["created_at"].min() + timedelta(days=3)
    posts = SAMPLE.posts.remove(after_posts, pl.col("created_at") < later)
    return posts, change(rng, after_posts, after_prices)[1]


@pytest.mark.parametrize(("seed", "alter"), list(enumerate([delete, change, cut_off])))
def test_what_happens_after_the_pre_open_moment_changes_nothing_known_then(
    seed, alter, unaltered, tmp_path
):
    rng = np.random.default_rng(seed)
    nights = unaltered.read("feed_nights").sort("session").remove("feed_down")
    session, cutoff = nights.select("session", "cutoff").row(int(rng.integers(30, len(nights) - 9)))
    altered = alter(rng, pl.col("created_at") > cutoff, pl.col("session") >= session)
    lakes = (
        unaltered,
        strict_lake(tmp_path / "b", *altered, BARS.filter(pl.col("ends_at") < cutoff)),
    )
    assert_same_known(lakes, "pre_open", cutoff)


@pytest.mark.parametrize(("seed", "alter"), list(enumerate([delete, change, cut_off])))
def test_what_happens_after_an_hour_changes_nothing_known_then(seed, alter, unaltered, tmp_path):
    rng = np.random.default_rng(seed)
    early = BARS.filter(pl.col("ends_at").dt.hour().is_between(17, 19))
    cutoff = early["ends_at"][int(rng.integers(-30, -9))]
    is_later = pl.col("ends_at") > cutoff
    moved = pl.col("open", "high", "low", "close", "volume") * pl.when(is_later).then(
        1.02
    ).otherwise(1)
    later_bars = BARS.remove(is_later) if alter is delete else BARS.with_columns(moved)
    altered = alter(rng, pl.col("created_at") > cutoff, pl.col("session") >= cutoff.date())
    lakes = unaltered, strict_lake(tmp_path / "b", *altered, later_bars)
    assert_same_known(lakes, "hour", cutoff)


def test_with_an_early_cutoff_the_close_of_the_day_is_no_feature(tmp_path):
    session = SAMPLE.prices["session"].unique().sort()[60]
    panels = []
    for factor in (1, 1.05):
        lake = Lake.open(tmp_path / str(factor)).override({"market": {"minutes_before_close": 30}})
        moved = LEVELS * pl.when(pl.col("session") >= session).then(factor).otherwise(1)
        built(lake, SAMPLE.posts, SAMPLE.prices.with_columns(moved), ["feature_panel"])
        panels.append(ordered(lake.read("feature_panel").filter(pl.col("session") <= session)))
    assert_frame_equal(*panels, check_exact=True)


@pytest.mark.parametrize("seed", range(2))
@pytest.mark.slow
def test_overlapping_pieces_in_any_order_end_equal_to_all_at_once(
    seed, lake, small_lake_template, monkeypatch
):
    monkeypatch.setattr(pieces, "PIECE_POSTS", (1500, 300)[seed])
    monkeypatch.setattr(pieces, "MOST_POSTS", (1500, 400)[seed])
    rng = np.random.default_rng(seed)
    cuts = [0, *sorted(rng.uniform(0.1, 0.9, 2)), 1]
    for piece in rng.permutation(3):
        share = (pl.row_index() / pl.len()).is_between(cuts[piece] - 0.03, cuts[piece + 1])
        built(lake, SAMPLE.posts.filter(share), SAMPLE.prices.filter(share), SQL_MODELS)
    assert_same_tables(lake, small_lake_template)
