import csv
import io
import json
from datetime import date, datetime, timedelta

import polars as pl
import pytest
from polars.testing import assert_frame_equal
from typer.testing import CliRunner

from tests.desk.market import LAST, MONDAY, OUTAGE, RETURN, SPIKE, TICKERS, at, lake_until
from tests.report.lakes import copy
from tests.support import posts
from tweetstock_dagster.cli.today import app
from tweetstock_dagster.desk import staleness
from tweetstock_dagster.desk.today import today
from tweetstock_dagster.errors import UserError
from tweetstock_dagster.market import calendar
from tweetstock_dagster.settings import Settings
from tweetstock_dagster.sources.ledger.frames import ingest_frames


def by_ticker(rows):
    return rows.rows_by_key("ticker", named=True, unique=True)


def command(lake, *arguments):
    return CliRunner().invoke(app, ["--lake", str(lake.root), *arguments], catch_exceptions=False)


def test_a_thin_feed_does_not_outrank_a_busy_one(planted):
    rows = today(planted, SPIKE)
    assert sorted(rows["ticker"]) == TICKERS
    assert set(rows["ticker"][:2]) == {"BIG", "MOOD"}
    assert rows["unusual"].is_sorted(descending=True)
    big, thin, mood, two = (by_ticker(rows)[name] for name in ("BIG", "THIN", "MOOD", "TWO"))
    assert thin["posts"] / thin["usual_posts"] > 2 * big["posts"] / big["usual_posts"]
    assert big["attention_z"] > 3 * thin["attention_z"] > 0
    assert abs(two["mood"]) > 0.7
    assert -mood["mood_z"] > 3 * two["mood_z"] > 0
    assert big["terms"][0]["term"] == "takeover"
    assert all(term["weight"] < 0 for term in mood["terms"][:3])
    assert rows["stale"].is_null().all()


def test_the_figures_are_those_of_the_tables(planted):
    rows = today(planted, SPIKE).sort("ticker")
    daily = planted.read("daily_sentiment").sort("session", "ticker")
    own = daily.filter(session=SPIKE)
    assert rows["posts"].to_list() == own["post_count"].to_list()
    assert rows["mood"].to_list() == pytest.approx(own["sswn_mean"].to_list(), abs=1e-6)
    returns = planted.read("price_features").filter(session=SPIKE).sort("ticker")["return_1d"]
    assert rows["change"].to_list() == pytest.approx(returns.to_list(), abs=1e-6)
    day, session = date(2021, 5, 12), pl.col("session")
    alike = daily.filter(session < day, session.dt.weekday() > 1, ticker="BIG").tail(20)
    usual = by_ticker(today(planted, day))["BIG"]["usual_posts"]
    assert usual == pytest.approx(alike["post_count"].mean())


@pytest.mark.parametrize("day", [MONDAY, RETURN, RETURN + timedelta(1), SPIKE + timedelta(1)])
def test_a_monday_and_the_days_after_an_outage_or_a_spike_are_not_unusual(planted, day):
    rows = today(planted, day)
    assert rows["attention_z"].abs().max() < 1.5
    big = by_ticker(rows)["BIG"]
    assert big["posts"] == pytest.approx(big["usual_posts"], rel=0.2)


def test_an_outage_is_no_quiet_day(planted):
    rows = today(planted, OUTAGE[1])
    assert rows.select(pl.col("unusual", "posts").is_null().all()).row(0) == (True, True)
    assert rows["stale"].str.contains("was down").all()


@pytest.mark.parametrize(("day", "hours"), [(LAST, -16), (LAST, -1), (LAST, 3), (MONDAY, -40)])
def test_a_session_in_progress_is_compared_with_the_same_part_of_others(planted, day, hours):
    rows = today(planted, now=at(day, hours))
    assert rows.select("session", "in_progress", "stale").unique().rows() == [(day, True, None)]
    assert rows["attention_z"].abs().max() < 1.5
    noon, big = by_ticker(rows)["NOON"], by_ticker(rows)["BIG"]
    assert (noon["usual_posts"] > 0) == (hours > 2)
    assert big["posts"] == pytest.approx(big["usual_posts"], abs=3)
    assert big["price_session"] < day


@pytest.fixture(scope="module")
def cut_short(tmp_path_factory):
    """The market until the open of the session after the spike."""
    return lake_until(tmp_path_factory.mktemp("cut"), at(SPIKE + timedelta(1), 0))


@pytest.mark.parametrize("day", [SPIKE, RETURN, OUTAGE[0]])
def test_a_past_day_shows_nothing_later(planted, cut_short, day):
    rows = today(planted, day)
    of_posts = pl.exclude("forecasts", "stale")  # The shorter lake has no model.
    assert_frame_equal(rows.select(of_posts), today(cut_short, day).select(of_posts))
    forecasts = rows["forecasts"].explode().struct.unnest()
    assert (forecasts["cutoff"] <= at(day, 6.5)).all()
    assert forecasts["issued_at"].is_null().all()


def test_a_feed_that_stops_is_stale_and_not_quiet(cut_short):
    day = SPIKE + timedelta(1)
    assert today(cut_short, now=at(day, 0.2))["stale"].is_null().all()
    for now in (at(day, 6), None):
        rows = today(cut_short, now=now)
        assert rows["stale"].str.starts_with("The posts are stale").all()
        assert (rows["session"][0], rows["posts_until"][0] <= at(day, 0)) == (day, True)
        assert rows["attention_z"].abs().max() < 1.5
    assert "prices are stale" in rows["stale"][0]


@pytest.mark.parametrize(
    ("close", "night", "time", "stale"),
    [
        (0, 0, "13:20", []),
        (0, 0, "13:30", ["day_volume"]),
        (0, 1, "19:00", []),
        (0, 1, "20:30", ["direction_1d"]),
        (1, 0, "20:30", ["day_volume"]),
        (1, 1, "20:30", []),
    ],
)
def test_one_moments_forecasts_do_not_hide_that_anothers_are_stale(close, night, time, stale):
    days = calendar.sessions(Settings().market, date(2021, 7, 13), date(2021, 7, 14))
    sessions = days["session"].gather([close, night])
    latest = pl.DataFrame({"target": ["direction_1d", "day_volume"], "session": sessions})
    now = datetime.fromisoformat(f"2021-07-14T{time}Z")
    assert list(staleness.of_forecasts(Settings(), latest, days, now)) == [
        f"The forecasts of {name} are stale: they are from 2021-07-13, and not from 2021-07-14."
        for name in stale
    ]


def test_posts_that_wait_for_a_run_are_said(cut_short, tmp_path):
    lake = copy(cut_short, tmp_path / "copy")
    ingest_frames(lake, "later", posts(("2021-07-15T15:00:00", "$BIG up"), post_id=["7"]))
    assert "not scored yet" in today(lake)["stale"][0]


def test_the_first_sessions_are_listed_but_not_ranked(planted):
    rows = today(planted, date(2021, 1, 5))
    assert rows["unusual"].is_null().all()
    assert rows["ticker"][0] == "BIG"


def test_a_day_with_no_session_and_an_empty_lake_are_explained(planted, lake):
    with pytest.raises(UserError, match=r"shut on 2021-07-05.* is 2021-07-02"):
        today(planted, date(2021, 7, 5))
    with pytest.raises(UserError, match="from 2021-01-04 to 2021-07-30"):
        today(planted, date(2022, 1, 3))
    with pytest.raises(UserError, match="tweetstock ingest"):
        today(lake)


def test_each_format_says_stale_data_first_and_gives_the_time_of_issue(planted):
    issued = planted.read("issued_forecasts").filter(ticker="BIG").row(0, named=True)
    table = command(planted).stdout
    assert table.startswith("Warning: The posts are stale")
    assert "▲good ▼bad" in table or "▼bad ▲good" in table
    # Each close is drawn afresh, so a fall is followed by a rise.
    assert planted.read("evaluations")["verdict"].to_list() == ["skill"]
    assert "direction_1d: nb, which has shown skill" in table

    done = command(planted, "--format", "json")
    assert done.stderr.startswith("Warning: The posts are stale")
    big = next(row for row in json.loads(done.stdout) if row["ticker"] == "BIG")
    (forecast,) = big["forecasts"]
    assert (forecast["forecast"], forecast["has_skill"]) == (issued["forecast"], True)
    assert forecast["issued_at"] == big["issued_at"] == issued["issued_at"].isoformat()

    rows = list(csv.DictReader(io.StringIO(command(planted, "--format", "csv").stdout)))
    big = next(row for row in rows if row["ticker"] == "BIG")
    assert big["stale"].startswith("The posts are stale")
    assert big["terms"] == "bullish: good; bearish: bad"
    assert float(big["direction_1d.nb"]) == issued["forecast"]
    assert big["direction_1d.nb.issued_at"] == str(issued["issued_at"])
