"""What stands beside a verdict: in the table, in what `run` prints, and in the report."""

import polars as pl
import pytest

from tests.report import lakes
from tests.report.lakes import commands, saved, words
from tweetstock_dagster.cli.results import print_results
from tweetstock_dagster.engine.execute import build
from tweetstock_dagster.engine.request import Request
from tweetstock_dagster.evaluation import caveats
from tweetstock_dagster.orchestration import runner
from tweetstock_dagster.sources import synthetic
from tweetstock_dagster.sources.ledger.frames import ingest_frames


def run(lake, capsys, *models):
    print_results(lake, runner.run(lake, request=Request(models=models)))
    rows = {row["model"]: row for row in lake.read("evaluations").to_dicts()}
    return rows, capsys.readouterr().out, saved(lake)


@pytest.mark.slow
def test_untrained_models_and_fits_under_other_settings_are_marked(built, tmp_path, capsys):
    lake = lakes.copy(built, tmp_path / "copy")
    lake = lake.configure({"models": {"names": ["glm", "nb", "dt"], "folds": 1}})
    rows, printed, page = run(lake, capsys, "glm")
    assert (rows["glm"]["verdict"], rows["glm"]["stale_fits"]) == ("skill", None)
    assert "models.folds was 2" in rows["nb"]["stale_fits"]
    assert rows["dt"]["verdict"] == rows["dt"]["verdict_vs_prices"] == "not trained"
    assert [line.split()[0] for line in printed.splitlines() if " stale" in line] == ["nb"]
    assert "models.folds was 2" in printed
    assert "not trained" in printed
    assert "too little data" not in printed + words(page, "#verdicts").lower()
    assert {th.get_text() for th in page.select("#verdicts tbody th")} == {"GLM", "NB stale"}
    assert commands(page, "#verdicts")[0].startswith("tweetstock run --models dt ")
    assert "The last run failed" not in words(page, ".warning")

    rows, printed, page = run(lake, capsys)
    assert {(row["stale_fits"], row["caveat"]) for row in rows.values()} == {(None, None)}
    assert "stale" not in printed.lower() + words(page, "#verdicts")


@pytest.mark.slow
def test_a_verdict_on_the_few_posts_left_and_on_cut_posts_says_so(lake, capsys):
    lake = lake.override({"models": {"names": ["glm"]}})
    sample = synthetic.market(tickers=1, sessions=30, posts=10)
    language = pl.when(pl.row_index() % 20 == 0).then(pl.lit("en")).otherwise(pl.lit("fr"))
    posts = sample.posts.with_columns(pl.col("text") + "…", language=language)
    ingest_frames(lake, "posts", posts, sample.prices)
    build(lake, "report")
    print_results(lake, ["evaluations"])
    caveat = lake.read("evaluations")["caveat"].item()
    assert "excluded, most often as language" in caveat
    assert "100.0% of the posts were cut short" in caveat
    assert caveat in capsys.readouterr().out
    assert caveat in words(saved(lake), "#verdicts .warning")


@pytest.mark.parametrize(
    ("text", "is_cut"),
    [("up…", True), ("up … https://t.invalid/x\n", True), ("up… or down", False), ("up", False)],
)
def test_only_an_ellipsis_at_the_end_is_a_cut(text, is_cut):
    posts = pl.LazyFrame({"text": [text, "whole"], "exclusion_reason": [None, "duplicate"]})
    assert len(caveats.about_posts(posts, posts)) == is_cut
