from datetime import date, timedelta
from itertools import pairwise

import polars as pl
import pytest
from hypothesis import given
from hypothesis import strategies as st

from tests.models import planted
from tweetstock_dagster.errors import TooLittleData, UserError
from tweetstock_dagster.models.validation import by_date
from tweetstock_dagster.training import folds, walk_forward

START = date(2020, 1, 1)


def calendar(sessions):
    days = [START + timedelta(n) for n in range(sessions)]
    return pl.DataFrame({"session": days, "has_price": True, "feed_down": False})


@given(st.integers(40, 300), st.integers(1, 7), st.integers(1, 6), st.floats(0.01, 0.99))
def test_folds_tile_the_later_dates_and_every_label_ends_before_its_fold(size, days, count, share):
    settings = planted.settings(folds=count, first_train_share=share)
    *tests, final = found = folds.split(calendar(size), f"direction_{days}d", settings)
    assert [fold.number for fold in found] == [*range(1, count + 1), None]
    assert all(fold.train_until + timedelta(days) < fold.test_from for fold in found)
    assert all(fold.test_from <= fold.test_until for fold in tests)
    assert all(a.test_until + timedelta(1) == b.test_from for a, b in pairwise(found))
    assert (tests[0].train_until - START).days + 1 >= settings.models.min_train_sessions
    assert final.test_from == START + timedelta(size - 1)


@given(st.lists(st.integers(0, 60), min_size=1), st.integers(1, 7))
def test_validation_dates_follow_training_dates_by_more_than_the_horizon(days, gap):
    sessions = pl.Series([*days, *range(10)])
    train, check = by_date(sessions, gap)
    assert sessions.filter(train).max() + gap < sessions.filter(check).min()


def test_no_test_is_on_a_day_that_the_lexicon_learned_from():
    def split(day):
        settings = planted.settings().override({"lexicon": {"learn_until": START + timedelta(day)}})
        return folds.split(calendar(100), "direction_1d", settings)

    assert split(80)[0].test_from == START + timedelta(81)
    with pytest.raises(TooLittleData, match=r"4 sessions after lexicon\.learn_until.*has 1"):
        split(98)


def test_the_message_names_exactly_the_sessions_needed():
    with pytest.raises(TooLittleData, match=r"needs 25 sessions.*has 24"):
        folds.split(calendar(24), "direction_1d", planted.settings())
    assert folds.split(calendar(25), "direction_1d", planted.settings())


def test_a_single_class_says_what_is_needed():
    rows = planted.rows(sessions=60).with_columns(direction_1d=1)
    with pytest.raises(TooLittleData, match=r"3 rows of each class.* 0 of class 0"):
        walk_forward.predict(rows, "glm", "direction_1d", planted.settings())


@pytest.mark.parametrize("model", ["elm", "dt"])
def test_what_follows_a_cutoff_changes_no_forecast_made_at_it(model):
    rows, settings = planted.rows(sessions=80), planted.settings()
    cutoff = folds.split(rows, "direction_1d", settings)[1].test_from
    before = pl.col("session") <= cutoff
    changed = pl.concat(
        [rows.filter(before), planted.rows(seed=1, sessions=80).remove(before)]
    ).with_columns(pl.col("direction_1d") ^ (pl.col("session") >= cutoff - timedelta(1)).cast(int))
    old, new = (walk_forward.predict(r, model, "direction_1d", settings) for r in (rows, changed))
    assert old.filter(before).equals(new.filter(before))
    assert not old.equals(new)


def test_a_price_only_twin_cannot_see_a_signal_in_the_posts():
    rows = planted.rows()
    twin = walk_forward.predict(rows, "glm", "direction_1d", planted.settings(), "prices")
    assert planted.accuracy(twin, rows) < 0.55


def test_per_ticker_fits_learn_opposite_signals_and_leave_out_a_short_history():
    flipped = pl.col("direction_1d") ^ (pl.col("ticker") == "T1").cast(int)
    rows = planted.rows(tickers=3, accuracy=1, sessions=200).with_columns(flipped)
    rows = rows.remove(pl.col("session") < START + timedelta(190), ticker="T2")
    forecasts = walk_forward.predict(rows, "glm", "direction_1d", planted.settings(per_ticker=True))
    assert set(forecasts["ticker"]) == {"T0", "T1"}
    assert planted.accuracy(forecasts, rows) > 0.9


@pytest.mark.parametrize("feature", ["labels.direction_1d", "no_table", "a.b; drop"])
def test_a_label_or_a_malformed_name_is_refused_as_a_feature(feature):
    with pytest.raises(UserError, match=r"models\.features"):
        planted.settings(features=[feature])
