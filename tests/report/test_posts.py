"""What the report shows of a feed with an outage, and of posts in other languages."""

import base64
from datetime import timedelta

import numpy as np
import polars as pl
import pytest

from tests.report.lakes import parse, words
from tweetstock_dagster.engine.execute import build
from tweetstock_dagster.lake.store import Lake
from tweetstock_dagster.report.figures import canvas, forecasts, signals
from tweetstock_dagster.report.page import render
from tweetstock_dagster.report.queries.coverage import Coverage
from tweetstock_dagster.report.queries.sentiment import Sentiment
from tweetstock_dagster.sources import synthetic
from tweetstock_dagster.sources.ledger.frames import ingest_frames


@pytest.fixture(scope="module")
def lake(tmp_path_factory):
    """Two weeks have no posts."""
    lake = Lake.open(tmp_path_factory.mktemp("outage"))
    sample, created = synthetic.market(tickers=5, sessions=60, posts=6), pl.col("created_at")
    start = sample.posts["created_at"].min()
    posts = sample.posts.remove(created.is_between(start + timedelta(42), start + timedelta(56)))
    foreign = pl.DataFrame(
        {"text": ["$ZZAA sube", "$ZZAA 株価が上がる"], "language": ["es-MX", "und"]}
    )
    foreign = foreign.with_columns(post_id="language", created_at=start + timedelta(9))
    ingest_frames(lake, "posts", pl.concat([posts, foreign], how="diagonal"), sample.prices)
    build(lake, stages=["daily_sentiment", "feed_gaps", "prices"])
    return lake


@pytest.fixture(scope="module")
def report(lake):
    return parse(render(lake))


def test_an_outage_has_no_mood_and_no_place_in_a_later_mean(lake):
    gaps = lake.read("feed_gaps")["session"]
    line = Sentiment(lake, ["ZZAA"]).against_price
    assert len(gaps) >= 9 and line.filter("is_gap")["mood"].count() == 0
    assert line.head(9)["mood"].count() == 0

    after = line.filter(pl.col("session") > gaps.max()).row(0, named=True)
    days = lake.read("daily_sentiment").filter(ticker="ZZAA").sort("session")
    days = days.remove(pl.col("session").is_in(gaps.implode()))
    ten = days.filter(pl.col("session") <= after["session"]).tail(10)
    mean = (ten["sswn_mean"] * ten["post_count"]).sum() / ten["post_count"].sum()
    assert after["mood"] == pytest.approx(mean)


def test_the_charts_of_posts_mark_an_outage(report):
    for title in ("Posts per session", "ZZAA", "ZZAB"):
        chart = report.select_one(f"img[alt='{title}']")["src"].partition(",")[2]
        assert b"No feed" in base64.b64decode(chart)
    assert report.select_one("#no-feed")["d"].count("M") == 1
    assert [line["d"].count("M") for line in report.select(".sparklines .mood")] == [2] * 5


def test_the_charts_of_results_stop_at_an_outage(lake, monkeypatch):
    monkeypatch.setattr(canvas, "image", lambda axes: axes)
    gaps = Coverage(lake).gaps
    days = lake.read("feed_sessions", ["session"]).join(gaps, "session", "anti")
    strategies = pl.DataFrame({"strategy": ["long_flat", "buy_and_hold"], "model": "glm"})
    curves = days.join(strategies, how="cross").with_columns(equity=1.0)
    for axes in (
        signals.over_time(days.with_columns(ic=0.1), gaps),
        forecasts.equity(curves, "long_flat", gaps),
    ):
        assert [patch.get_label() for patch in axes.patches] == ["No feed"]
        assert np.isnan(axes.lines[0].get_ydata()).sum() == len(gaps)


def test_an_example_excluded_by_language_gives_its_code(report):
    notes = {
        words(quote, "p"): words(quote, "small") for quote in report.select("#data blockquote")
    }
    assert notes["$ZZAA sube"].endswith("language code es")
    assert notes["$ZZAA 株価が上がる"].endswith("no language code, so judged by its script")
