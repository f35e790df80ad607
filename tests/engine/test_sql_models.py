from datetime import date

import polars as pl
import pytest

from tests.support import bars, built
from tweetstock_dagster.engine.catalog import Catalog
from tweetstock_dagster.engine.execute import CheckFailed, build
from tweetstock_dagster.errors import UserError
from tweetstock_dagster.lake.sql_models import bare_sql

BUSY = """-- Posts per ticker.
-- key: ticker
select
    ticker,
    sum(post_count) as posts -- Kept posts, in 'all' sessions.
from {{ ref('feature_panel') }} group by ticker;
"""


def add(lake, name, sql):
    path = lake.root / "dbt_like_sql" / name
    path.parent.mkdir(parents=True, exist_ok=True)
    path.write_text(sql, "utf-8-sig", newline="\r\n")


def test_no_label_or_return_spans_a_missing_bar_or_a_split(lake):
    prices = pl.concat([bars("GAP", [10, 11, None, 12, 9]), bars("SPLIT", [400, 404, 101, 102])])
    prices = prices.with_columns(adj_close=pl.when(ticker="GAP").then("close"))
    built(lake, price_frame=prices, stages=["labels"])
    labels = lake.read("labels").sort("ticker", "session")
    assert labels["direction_1d"].to_list() == [1, None, 0, None, 1, None, 1, None]
    assert labels["direction_2d"].to_list() == [None, 1, None, None, None, None, None, None]
    assert labels["past_direction_1d"].to_list() == [None, 1, None, 0, None, 1, None, 1]
    assert lake.read("price_features")["return_1d"].min() == pytest.approx(-0.25)


def test_weekends_are_extrapolated_from_the_past_alone(lake):
    built(lake, price_frame=bars("A", [100] * 9 + [107, 50.5 * 2]), stages=["price_features"])
    closes = dict(lake.read("calendar_closes", ["day", "filled_close"]).iter_rows())
    assert closes[date(2021, 3, 6)] == 100
    assert closes[date(2021, 3, 14)] == pytest.approx(107 * 1.07 ** (2 / 7))
    friday = lake.read("price_features").filter(session=date(2021, 3, 12))
    assert friday["diff_5d"].item() == pytest.approx(0.07)


def test_lags_and_hours_agree_with_the_daily_table(small_lake_template):
    panel = small_lake_template.read("feature_panel").sort("ticker", "session")
    assert panel["sswn_mean_lag2"].equals(
        panel.select(pl.col("sswn_mean").shift(2).over("ticker")).to_series()
    )
    mentions = small_lake_template.read("session_tweets")
    hourly = small_lake_template.read("hourly_sentiment")
    assert hourly["raw_count"].sum() == len(mentions.filter(pl.col("ticker") < "ZZAD"))


def test_an_analyst_adds_a_model_by_adding_a_file(small_lake):
    add(small_lake, "marts/busy.sql", BUSY)
    (contract,) = Catalog(small_lake).stages["busy"].tables
    assert (contract.description, contract.key) == ("Posts per ticker.", ("ticker",))
    assert contract.columns[0].description == "Kept posts, in 'all' sessions."
    build(small_lake, "features")
    kept = small_lake.read("daily_sentiment")["post_count"].sum()
    assert small_lake.read("busy")["posts"].sum() == kept

    add(small_lake, "marts/busy.sql", BUSY.replace("sum(", "-sum("))
    add(small_lake, "tests/not_negative.sql", "select * from {{ ref('busy') }} where posts < 0")
    with pytest.raises(CheckFailed, match="not_negative: 3 rows"):
        build(small_lake, "features")
    assert small_lake.read("busy")["posts"].sum() == kept


def test_a_model_of_forecasts_runs_after_them(lake):
    add(lake, "calls.sql", "select ticker from {{ source('lake', 'predictions') }}")
    assert Catalog(lake).stages["calls"].step == "models"


@pytest.mark.parametrize(
    ("name", "sql", "message"),
    [
        ("mine.sql", "select 1 from {{ ref('nothing') }}", "reads nothing"),
        ("mine.sql", "select 1 from {{ ref('mine') }}", "read each other"),
        ("mine.sql", "select 1 from {{ ref('prices' }}", "Cannot read the SQL"),
        ("mine.sql", "select 1 from prices", "Name tables with"),
        ("mine.sql", "select 1; select 2", "exactly one SELECT"),
        ("mine.sql", "-- key: a\nselect unnest([1, 1]) as a", "failed its check"),
        ("mine.sql", "-- key: b\nselect 1 as a", "no column b"),
        ("mine.sql", "select time '10:00' as a", "Cast it"),
        ("mine.sql", "select interval 1 day as a", "a as an interval. Cast it"),
        ("prices.sql", "select 1", "built-in table"),
        ("my model.sql", "select 1", "Rename"),
        ("report.sql", "select 1", "built-in asset"),
        ("output.sql", "select 1", "reserves"),
        ("tests/mine.sql", "select 1", "tests no model"),
    ],
)
def test_a_fault_in_a_model_is_named(lake, name, sql, message):
    add(lake, name, sql)
    with pytest.raises(UserError, match=message):
        build(lake, stages=["mine"])


def test_an_editors_hidden_copy_is_no_model(lake):
    add(lake, "mine.sql", "select 1 as one")
    add(lake, ".ipynb_checkpoints/mine-checkpoint.sql", "select 2 as one")
    build(lake, stages=["mine"])
    assert lake.read("mine").item() == 1


def test_a_ticker_of_another_exchange_gets_no_labels(lake):
    built(
        lake,
        price_frame=pl.concat(bars(t, [5, 6]) for t in ("A", "SHOP.TO", "VOD.L")),
        stages=["labels"],
    )
    assert set(lake.read("labels")["ticker"]) == {"A", "SHOP.TO"}
    build(lake.override({"market": {"exchange": "XLON"}}), stages=["labels"])
    assert set(lake.read("labels")["ticker"]) == {"A", "VOD.L"}


@pytest.mark.parametrize(
    "read",
    ["read_csv('{}/own/a.csv')", "read_csv(['{}/own/*'])", "read_csv('{}/own')", '"{}/**/a.csv"'],
)
def test_a_model_is_stale_when_a_file_that_it_reads_changes(lake, tmp_path, read):
    add(lake, "own.sql", f"-- The user's file.\nfrom {read.format(tmp_path)}")
    (tmp_path / "own").mkdir()
    for value in (1, 22):
        (tmp_path / "own/a.csv").write_text(f"x\n{value}\n")
        assert build(lake, stages=["own"]) == ["own"]
        assert lake.read("own")["x"].to_list() == [value]
    assert build(lake, stages=["own"]) == []


def test_dashes_in_a_quoted_text_start_no_comment(tmp_path):
    (path := tmp_path / "mine.sql").write_text("-- It's mine.\nselect '--' as a,  2 as b -- two\n")
    assert bare_sql(path) == "select '--' as a, 2 as b"
