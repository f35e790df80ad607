"""Missing data is not silence."""

from datetime import date, timedelta

import polars as pl
import pytest
from hypothesis import given
from hypothesis import strategies as st

from tests.support import assert_same_tables, built, posts
from tweetstock_dagster.engine.execute import build
from tweetstock_dagster.engine.quality.results import failing
from tweetstock_dagster.engine.stage import Scope
from tweetstock_dagster.lake.store import Lake
from tweetstock_dagster.market.gaps import find_gaps
from tweetstock_dagster.market.outages import feed_status
from tweetstock_dagster.settings.features import MarketSettings
from tweetstock_dagster.sources import synthetic
from tweetstock_dagster.sources.ledger.frames import ingest_frames
from tweetstock_dagster.sources.ledger.undo import undo
from tweetstock_dagster.stages.features import feed_gaps


def feed(counts, **market):
    days = pl.DataFrame({"session": [date(2000, 1, 1) + timedelta(n) for n in range(len(counts))]})
    return feed_status(days.with_columns(posts=pl.Series(counts)), days, MarketSettings(**market))


def down(counts, **market):
    return feed(counts, **market)["feed_down"].arg_true().to_list()


def used(counts):
    """The counts of the sessions that are trained and tested on."""
    rows = feed(counts)
    return rows.join(find_gaps(rows), "session", "anti").sort("session")["posts"].to_list()


@pytest.mark.parametrize("during", [[0], [3], [0, 0, 0, 1]])
@pytest.mark.parametrize("length", [100, 1000])
def test_an_outage_lasts_until_the_feed_comes_back(during, length):
    counts = [500] * 80 + (during * length)[:length] + [500] * 20
    assert down(counts) == list(range(80, 80 + length))
    assert feed(counts)["usual_posts"][1:].unique().to_list() == [500]


def test_a_thin_feed_is_down_once_twenty_posts_were_due():
    counts = [5] * 30 + [0] * 3 + [5] * 30 + [0] * 100 + [5] * 30
    assert down(counts) == list(range(66, 163))
    assert used(counts) == [5] * 30 + [0] * 3 + [5] * 60


@pytest.mark.parametrize(("silence", "level"), [(0, 30), (40, 30), (400, 4)])
def test_a_feed_that_settles_at_a_lower_level_is_up_again_and_can_go_down_again(silence, level):
    counts = [500] * 80 + [0] * silence + [level] * 50
    assert down(counts) == list(range(80, 80 + silence + 9))
    assert down([*counts, *[0] * 5])[-1] == len(counts) + 4


def test_a_feed_is_up_at_a_level_that_it_has_held_before():
    counts = [8] * 100 + [800] * 40 + [3, 12, 7, 5, 10] * 20
    assert down(counts) == list(range(140, 149))


@pytest.mark.parametrize("silence", [15, 100])
def test_a_trickle_after_a_silence_is_still_an_outage(silence):
    assert down([500] * 60 + [0] * silence + [2] * 85 + [500]) == list(range(60, 145 + silence))


def test_an_opening_burst_does_not_set_the_level_for_good():
    assert down([1000] + [15] * 100) == [1, 2]


def test_a_share_of_nothing_turns_the_rule_off():
    assert down([500] * 30 + [0] * 100, outage_share=0) == []


@pytest.mark.parametrize("level", [[500], [5], [2, 0, 1, 0, 0, 3]])
@pytest.mark.parametrize(
    "strays", [[1], [30], [1, 0, 0, 2], [1, *[0] * 200, 1], [*[1, *[0] * 9] * 30, 1]]
)
def test_strays_before_and_after_the_data_change_no_session_that_is_used(level, strays):
    data, years = level * 60, [0] * 700
    assert used([*strays, *years, *data]) == used(data) == data
    assert used([*data, *years, *strays]) == data


def test_both_sides_of_a_long_gap_are_used():
    assert used([40] * 100 + [0] * 700 + [300] * 100) == [40] * 100 + [300] * 100


@pytest.mark.parametrize("counts", [[1], [4, 0, 1], [*[1, *[0] * 9] * 30, 1]])
def test_a_feed_that_is_sparse_throughout_has_no_strays(counts):
    assert used(counts) == counts


@given(
    st.lists(st.tuples(st.sampled_from([0, 1, 5, 30, 500]), st.integers(1, 40)), min_size=1),
    st.integers(1, 200),
)
def test_no_later_session_changes_a_status(spells, known):
    counts = [posts for posts, length in spells for _ in range(length)]
    assert feed(counts[:known]).equals(feed(counts).head(known))


@pytest.mark.slow
def test_an_outage_of_months_is_the_same_built_in_pieces_as_at_once(tmp_path):
    sample = synthetic.market(tickers=2, sessions=260, posts=15)
    day = pl.col("created_at").dt.date()
    early = sample.posts.filter(day < date(2021, 2, 1))
    late = sample.posts.filter(day > date(2021, 12, 1))
    trickle = sample.posts.filter(day.is_between(date(2021, 2, 1), date(2021, 12, 1)))[::90]
    whole, pieces = Lake.open(tmp_path / "whole"), Lake.open(tmp_path / "pieces")
    built(whole, pl.concat([early, trickle, late]), sample.prices, ["daily_sentiment", "feed_gaps"])
    for piece in (late, trickle, early):
        built(pieces, piece, sample.prices, ["daily_sentiment", "feed_gaps"])
    assert_same_tables(pieces, whole, ["feed_sessions", "feed_gaps", "daily_sentiment"])
    autumn = whole.between("feed_sessions", date(2021, 9, 1), date(2021, 11, 30)).collect()
    assert autumn["feed_down"].all()


@pytest.mark.slow
def test_a_stray_post_is_named_and_changes_no_fold_or_verdict(lake):
    lake = lake.override({"models": {"names": ["glm"]}, "evaluation": {"draws": 200}})
    sample = synthetic.market(tickers=3, sessions=700, posts=4)
    recent = sample.posts.filter(pl.col("created_at").dt.year() == 2023)

    def results():
        build(lake, stages=["evaluations"])
        folds = lake.read("trained_models").select("train_from", "test_from", "train_rows")
        return folds.sort(pl.all()), lake.read("evaluations").row(0, named=True)

    ingest_frames(lake, "data", recent, sample.prices)
    folds, verdict = results()
    ingest_frames(lake, "stray", posts(("2021-02-03T15:00:00", "$ZZAA up"), post_id=["stray"]))
    same_folds, same_verdict = results()
    assert same_folds.equals(folds)
    assert same_verdict["verdict"] == verdict["verdict"] == "skill"
    assert same_verdict["baseline_accuracy"] == verdict["baseline_accuracy"]
    assert same_verdict["auc"] == pytest.approx(verdict["auc"], abs=0.01)
    assert "2021-02-03" in failing(lake).filter(check_name="no_stray_posts")["detail"].item()
    assert "2021-02-03" in feed_gaps.compute(lake, Scope()).metadata["note"]

    undo(lake, ["stray"])
    build(lake, stages=["feed_gaps"])
    assert failing(lake).is_empty()
