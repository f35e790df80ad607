import polars as pl
import pytest

from tests.report import lakes
from tests.report.lakes import commands, parse, saved, words
from tests.support import feature_lake
from tweetstock_dagster.engine.execute import build, materialize
from tweetstock_dagster.engine.planner import Planner
from tweetstock_dagster.engine.stage import Scope
from tweetstock_dagster.lake.store import Lake
from tweetstock_dagster.report import RECORD_TABLES, page
from tweetstock_dagster.sources import synthetic
from tweetstock_dagster.sources.ledger.frames import ingest_frames
from tweetstock_dagster.stages.report.report import ONLY_CHECKED


def is_stale(lake, name="report"):
    planner = Planner(lake)
    return not planner.stale(planner.catalog.stages[name]).is_empty()


def make(lake):
    planner = Planner(lake)
    return materialize(planner, planner.catalog.stages["report"], Scope())


def test_a_run_leaves_both_pages_up_to_date(built):
    assert "evaluations" in (built.root / "data_docs" / "index.html").read_text("utf-8")
    assert not is_stale(built) and not is_stale(built, "data_docs")


def test_it_is_stale_after_a_shown_setting_changes(built):
    assert is_stale(built.override({"cleaning": {"max_cashtags": 9}}))
    assert not is_stale(built.override({"operations": {"keep_versions_hours": 9}}))


def test_it_depends_on_every_table_that_it_reads(built, monkeypatch):
    read, scan = set(), Lake.scan
    monkeypatch.setattr(Lake, "scan", lambda *args: read.add(args[1]) or scan(*args))
    page.render(built)
    deps = Planner(built).catalog.stages["report"].deps
    assert {*read, *ONLY_CHECKED} == {*deps, *RECORD_TABLES, "tries", "quality_results"}


@pytest.mark.slow
def test_a_study_on_request_enters_the_report_and_is_flagged_once_outdated(built, tmp_path):
    lake = lakes.copy(built, tmp_path / "copy")
    assert any("next_close" in line for line in commands(saved(lake)))
    build(lake, stages=["leakage_audit"])
    assert not is_stale(lake) and not is_stale(lake, "data_docs")
    assert "Placebo outcomes" in words(saved(lake), "#audit table")
    assert "To renew" not in words(saved(lake), ".warning")

    assert make(lake.override({"models": {"seed": 1}})).metadata["path"].name == "report.html"
    assert "tweetstock audit --lake" in words(saved(lake), "#audit .warning")
    assert "The fits of GLM and NB were made from other" in words(saved(lake), "#verdicts .warning")


def test_a_failure_keeps_the_last_report(lake, monkeypatch):
    make(lake)
    before = (lake.root / "report.html").read_bytes()
    monkeypatch.setattr(page, "render", lambda *_: "\ud800 cannot be written")
    with pytest.raises(UnicodeEncodeError):
        make(lake)
    assert (lake.root / "report.html").read_bytes() == before
    assert not list(lake.root.glob(".*report.html"))


def test_an_empty_lake_gets_a_report(lake):
    build(lake, "report")
    assert words(saved(lake), "h1") == "No verdict yet"
    assert commands(saved(lake), "#verdicts")[0].startswith("tweetstock ingest")


@pytest.mark.filterwarnings("error::UserWarning:tweetstock_dagster.report.figures.canvas")
@pytest.mark.parametrize(
    "change",
    [
        pytest.param({}, id="plain"),
        pytest.param({"prices": None}, id="no prices", marks=pytest.mark.slow),
        pytest.param({"text": "🚀 株 $AAA"}, id="no words", marks=pytest.mark.slow),
        pytest.param({"language": "fr"}, id="all excluded", marks=pytest.mark.slow),
    ],
)
@pytest.mark.slow
def test_six_posts_get_a_report_and_no_verdict(lake, change):
    sample = synthetic.market(tickers=1, sessions=12, posts=1)
    columns = {name: pl.lit(value) for name, value in change.items() if name != "prices"}
    posts = sample.posts.sort("created_at").head(6).with_columns(**columns)
    lake = lake.override({"models": {"names": ["glm"]}})
    ingest_frames(lake, "six", posts, change.get("prices", sample.prices))
    build(lake, "report")
    report = saved(lake)
    assert words(report, "h1") == "Too little data for a verdict"
    assert words(report, ".eyebrow").startswith("6 posts")
    assert not {"nan", "none", "inf"} & set(
        words(report, "td:not(.prose), .card b").lower().split()
    )
    assert parse(page.render(lake)).select("img") == report.select("img")


@pytest.mark.slow
def test_forecasts_too_few_for_a_verdict_are_shown_with_the_reason(tmp_path):
    lake = feature_lake(tmp_path / "short", tickers=1, sessions=50, posts=3)
    build(lake.override({"models": {"names": ["glm", "nb"]}}), "report")
    report = saved(lake)
    assert words(report, "#verdicts h2") == "Too little data for a verdict"
    assert "and a verdict needs 40" in words(report, "#verdicts details[open]")
    assert not report.select("#verdicts .cards")
