import json
from datetime import date

import numpy as np
import polars as pl
import pytest
from polars.testing import assert_frame_equal

from tweetstock_dagster import UserError, open_lake


@pytest.fixture
def signals(priced):
    """`hint` has an IC of 0.1 with the next return, and `peek` is that return."""
    rows = priced.sql("select ticker, session, forward_return_1d as peek from labels order by all")
    noise = pl.Series(np.random.default_rng(0).normal(size=len(rows)))
    return rows.with_columns(noise=noise, hint=pl.col("peek") / pl.std("peek") * 0.13 + noise)


def next_return(tests):
    rows = tests.filter(outcome="forward_return_1d")
    return {row["signal"]: row for row in rows.to_dicts()}


def test_a_signal_needs_no_posts_and_a_leak_is_called_one(priced, signals, said):
    found = next_return(priced.study(signals))
    assert [found[name]["verdict"] for name in ("hint", "noise")] == ["signal", "no evidence"]
    assert found["hint"]["caveat"] is None
    assert "leak" in found["peek"]["caveat"]
    assert "Warning, peek: On real prices" in said[-1]
    assert any("known at its session's close" in line for line in said)
    fifths = priced.study(signals, table="quantiles")
    assert fifths.filter(signal="peek", outcome="forward_return_1d")["mean_outcome"].is_sorted()


def test_the_moment_decides_which_outcomes_follow(priced):
    today = priced.sql("select ticker, session, open_to_close from activity")
    assert set(priced.study(today)["verdict"]) == {"no evidence"}
    early = priced.study(today, moment="pre_open")
    assert set(early["outcome"]) == {"gap", "open_to_close", "day_volume", "day_range"}
    assert "leak" in early.filter(signal="open_to_close", outcome="open_to_close")["caveat"].item()


@pytest.mark.slow
def test_the_lakes_own_signal_gets_the_lakes_figures(small_lake):
    opened = open_lake(progress=False)
    theirs = opened.study().filter(signal="sswn_mean")
    fed = "feature_panel anti join feed_gaps using (session)"
    mine = opened.study(opened.sql(f"select ticker, session, sswn_mean from {fed}"))
    same = ("outcome", "rows", "ic", "t_stat", "effect", "turnover")
    assert_frame_equal(mine.select(same), theirs.select(same), check_row_order=False)


@pytest.mark.slow
def test_frames_and_files_as_people_save_them_agree(priced, signals, tmp_path, tweetstock):
    signals = signals.select("ticker", "session", "hint", up=pl.col("hint") > 0)
    indexed = signals.to_pandas().rename(columns={"session": "date", "ticker": "asset"})
    german = signals.with_columns(pl.col("session").dt.strftime("%d.%m.%Y"), note=pl.lit("ok"))
    german.write_csv(tmp_path / "de.csv", separator=";", decimal_comma=True, include_bom=True)
    indexed.to_csv(tmp_path / "pandas.csv")
    expected = priced.study(signals)
    periods = indexed.assign(date=indexed["date"].dt.to_period("D"))
    for given in (periods.set_index(["date", "asset"]), tmp_path / "de.csv"):
        assert_frame_equal(priced.study(given), expected)
    done = tweetstock("study", tmp_path / "pandas.csv", "--format", "json")
    assert [row["ic"] for row in json.loads(done.stdout)] == pytest.approx(list(expected["ic"]))


def test_rows_and_columns_that_are_left_out_are_explained(priced, signals, said):
    ticker = signals["ticker"][0]
    days = [date(2021, 3, 1), date(2021, 3, 6), date(2019, 3, 1)]
    strays = pl.DataFrame({"ticker": ["ZZZZ", ticker, ticker], "session": days, "hint": 1.0})
    short = signals.filter(pl.col("session") < date(2021, 2, 1)).select(strays.columns)
    tests = priced.study(pl.concat([short, strays]).with_columns(note=pl.lit("ok")))
    assert set(tests["verdict"]) == {"too little data"}
    for reason in ("no prices", "was closed", "no bar", "left out: note", "needs at least 40"):
        assert reason in " ".join(said)


@pytest.mark.parametrize(
    ("change", "message"),
    [
        (lambda rows: pl.concat([rows, rows.head(1)]), "Row 2401 is for .* again"),
        (lambda rows: rows.drop("ticker"), "no ticker column"),
        (lambda rows: rows.select("ticker", "session", mood=pl.lit("good")), "mood: no numbers"),
        (lambda rows: rows.with_columns(ticker=pl.col("ticker") + "X"), "No row has an outcome"),
        (lambda rows: rows.clear(), "no rows"),
        (
            lambda rows: rows.with_columns(rows["noise"].cast(pl.String).scatter(4, "high")),
            "Row 5 has 'high' as its noise",
        ),
        (
            lambda rows: rows.with_columns(pl.col("session").dt.strftime("%F 18:30")),
            "after that session's close",
        ),
    ],
)
def test_a_table_that_cannot_be_studied_is_refused(priced, signals, change, message):
    with pytest.raises(UserError, match=message):
        priced.study(change(signals))


def test_each_new_signal_is_a_try_and_a_repeat_is_none(priced, signals):
    hint = signals.select("ticker", "session", "hint")
    assert priced.study(hint)["tries"][0] == 9
    assert priced.study(hint.reverse().to_pandas())["tries"][0] == 9
    assert priced.study(hint.with_columns(hint=signals["noise"]))["tries"][0] == 18
    assert priced.study(hint.rename({"hint": "renamed"}))["tries"][0] == 18
    is_last = pl.col("session") == pl.max("session")
    assert priced.study(hint.with_columns(hint=pl.when(~is_last).then("hint")))["tries"][0] == 18
    twice = signals.select("ticker", "session", a=-pl.col("noise"), b=-pl.col("noise"))
    assert priced.study(twice)["tries"][0] == 27


def test_a_signal_may_have_any_name_and_size(priced, signals, tmp_path):
    rows = signals.select("ticker", "session").to_pandas()
    rows["^x$"], rows["*"] = signals["hint"], np.nan_to_num(signals["hint"] / (rows.index % 9 > 0))
    rows.to_csv(tmp_path / "odd.csv")
    for given in (rows, tmp_path / "odd.csv"):
        found = next_return(priced.study(given))
        assert found.keys() == {"^x$", "*"}
        assert found["*"]["effect"] == pytest.approx(found["^x$"]["effect"], rel=0.5)
