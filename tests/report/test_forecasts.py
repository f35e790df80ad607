"""The latest forecasts and the track record in the report."""

from datetime import timedelta

import polars as pl

from tests.report import lakes
from tests.report.lakes import commands, parse, saved, words
from tweetstock_dagster.api.forecasting import predict
from tweetstock_dagster.engine.planner import Planner
from tweetstock_dagster.report.page import render


def test_the_latest_forecasts_come_with_their_verdicts_and_no_backtest_is_a_record(built):
    page = saved(built)
    rows = built.read("predictions").filter(target="direction_1d").sort("ticker", "model")
    last = rows.filter(pl.col("session") == pl.max("session"))
    (table,) = [t for t in page.select("#forecasts table") if "%" in t.text]
    assert words(table, ".reference td") == "skill skill"
    shown = words(table, "tr:not(.reference) td").split()
    assert shown == [f"{probability:.1%}" for probability in last["probability"]]
    assert "Not issued yet" in words(page, "#forecasts .note")
    assert commands(page, "#forecasts")[0].startswith("tweetstock predict")


def test_predict_renews_the_report_which_counts_only_what_was_on_time(built, tmp_path):
    lake = lakes.copy(built, tmp_path / "copy")
    late, _ = predict(lake, print, tickers=[], models=["glm"])
    assert Planner(lake).backlog() == {}
    assert f"0 count. Left out: {len(late)} issued after" in words(saved(lake), "#forecasts")
    assert "out of date" not in words(saved(lake), ".warning")

    past = lake.read("predictions").filter(model="nb", target="direction_1d")
    on_time = pl.col("cutoff") + timedelta(minutes=30)
    lakes.put(
        lake, "issued_forecasts", past.with_columns(issued_at=on_time, forecast="probability")
    )
    settled = past.join(lake.read("labels"), ["ticker", "session"]).drop_nulls("direction_1d")
    accuracy = ((settled["probability"] >= 0.5) == settled["direction_1d"].cast(bool)).mean()
    cells = parse(render(lake)).select("#record ~ .table td")
    assert [cell.text for cell in cells[:3]] == ["NB", "ahead", str(len(settled))]
    assert cells[4].text.startswith(f"{accuracy:.1%}")
    assert cells[-1].text == str(len(past) - len(settled)) != "0"


def test_a_record_outlives_the_data_that_it_came_from(lake, built):
    last = built.read("predictions").filter(pl.col("fold").is_null(), target="direction_1d")
    issued = last.with_columns(issued_at="cutoff", forecast="probability")
    lakes.put(lake, "issued_forecasts", issued)
    said = words(parse(render(lake)), "#forecasts")
    assert f"and {len(issued)} whose outcome is not in the lake" in said and "stale" not in said
