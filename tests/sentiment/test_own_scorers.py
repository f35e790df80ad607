"""The user's scorers: what they are asked, what becomes of it, and how they fail."""

import shutil
import sys
from types import ModuleType

import polars as pl
import pytest
from polars.testing import assert_frame_equal

from tests.engine.test_versions import edit
from tests.report.lakes import parse, words
from tweetstock_dagster.engine import own_code, verification
from tweetstock_dagster.engine.execute import build
from tweetstock_dagster.errors import FailedAlone
from tweetstock_dagster.lake.columns import KEPT
from tweetstock_dagster.lake.store import Lake
from tweetstock_dagster.sentiment import custom
from tweetstock_dagster.training import panels

KEY = ["ticker", "session"]
MINE = """
import tweetstock_dagster

ASKED = []

def again(texts):
    ASKED.extend(texts)
    return tweetstock_dagster.score(texts)["swn"]

def broken(texts):
    raise TimeoutError("no credit left")
"""
KEENEST = """
select ticker, session, max(score) as top
from {{ source('again_scores') }} join {{ source('session_tweets') }} using (post_id, session)
group by all
"""


@pytest.fixture(scope="module")
def scored(tmp_path_factory, small_lake_template):
    """A scorer that repeats SWN, so all its figures must be SWN's, beside one that raises."""
    root = shutil.copytree(small_lake_template.root, tmp_path_factory.mktemp("own") / "lake")
    (root / "my_scorers.py").write_text(MINE)
    (root / "dbt_like_sql").mkdir()
    (root / "dbt_like_sql" / "keenest.sql").write_text(KEENEST)
    scorers = {"again": "my_scorers:again", "broken": "my_scorers:broken"}
    features = ["again_sentiment.again_mean", "again_sentiment.overnight_again", "keenest.top"]
    models = {"names": ["glm"], "folds": 1, "features": features}
    lake = Lake.open(root).configure({"scorers": {"custom": scorers}, "models": models})
    with pytest.raises(FailedAlone) as failure:
        build(lake)
    return lake, failure.value, sys.modules["my_scorers"].ASKED.copy()


def test_its_features_and_its_study_are_those_of_our_like_scorer(scored):
    lake = scored[0]
    theirs = lake.read("again_sentiment").sort(KEY)
    theirs = theirs.rename(lambda name: name.replace("again", "swn"))
    ours = lake.read("daily_sentiment").join(lake.read("overnight_sentiment"), KEY)
    assert_frame_equal(
        theirs, ours.filter(pl.col("post_count") > 0).select(theirs.columns).sort(KEY)
    )
    tests = lake.read("signal_tests").sort("outcome")
    for name in ("{}_mean", "overnight_{}"):
        own, swn = (tests.filter(signal=name.format(scorer)) for scorer in ("again", "swn"))
        assert len(own) >= 4
        assert_frame_equal(own["rows", "ic"], swn["rows", "ic"], abs_tol=0.01)


def test_a_model_gets_the_night_before_its_open_and_the_day_before_that(scored):
    lake = scored[0]
    assert (
        "again_sentiment.again_mean"
        in lake.read("trained_models").filter(features="posts", fold=1)["inputs"].item()
    )
    rows = panels.at(lake, "pre_open").drop_nulls("overnight_swn")
    night = rows["again_sentiment.overnight_again"]
    assert night.to_list() == pytest.approx(rows["overnight_swn"].to_list())
    before = lake.read("feature_panel", [*KEY, "swn_mean_lag1"])
    rows = rows.join(before, KEY).drop_nulls("swn_mean_lag1")
    assert rows["again_sentiment.again_mean"].to_list() == rows["swn_mean_lag1"].to_list()


def test_a_sql_model_reads_its_scores(scored):
    rows = scored[0].read("keenest").join(scored[0].read("again_sentiment"), KEY)
    assert len(rows) > 300 and (rows["top"] >= rows["again_mean"] - 1e-9).all()


def test_verify_finds_its_tables_sound(scored):
    assert list(verification.findings(scored[0])) == []


def test_a_faulty_one_fails_alone_and_the_report_is_made(scored):
    lake, failure, _ = scored
    assert str(failure).startswith(
        "The scorer broken (my_scorers:broken) failed: TimeoutError: no credit left."
    )
    assert "\n" not in str(failure) and {"signal_tests", "evaluations", "report"} <= {*failure.ran}
    assert "broken_mean" not in lake.read("signal_tests")["signal"]
    report = words(parse((lake.root / "report.html").read_text()), "body")
    assert "overnight_again" in report and "broken_scores" in report


def test_only_kept_texts_are_scored_and_only_once_until_the_code_changes(scored, tmp_path):
    lake, _, asked = scored
    kept = lake.read("raw_tweets").join(lake.read("session_tweets").filter(KEPT), "post_id", "semi")
    assert sorted(asked) == sorted(set(kept["text"])) and len(kept) < len(lake.read("raw_tweets"))

    lake = Lake.open(shutil.copytree(lake.root, tmp_path / "lake"))
    file, first = lake.root / "my_scorers.py", lake.read("again_scores").sort("post_id")
    edit(file, "import tweetstock_dagster", "import tweetstock_dagster, not_installed")
    edit(file, "no credit", "no time")
    assert build(lake, stages=["again_sentiment"]) == []
    build(lake, stages=["again_scores"], force=True)
    assert lake.read("again_scores").sort("post_id").equals(first)

    file.write_text(MINE.replace("return tweet", "return -tweet"))
    assert build(lake, stages=["again_sentiment"]) == ["again_scores", "again_sentiment"]
    assert lake.read("again_scores").sort("post_id")["score"].equals(-first["score"])


def scores(folder, function, texts):
    return custom.scores(pl.Series(texts), lambda: function, "It", custom.Answers(folder), 2)


@pytest.mark.parametrize(
    ("answer", "sentence"),
    [
        ([0.1], r"the shape \(1,\), and \(2,\) was due"),
        ([[0.1, 0.9], [0.2, 0.8]], r"the shape \(2, 2\)"),
        ([0.1, float("nan")], "NaN"),
        ([0.1, None], "None"),
        ([0.1, 80], "80, which is outside -1 to 1"),
        (["positive", "negative"], "positive"),
        (None, "returned None"),
    ],
)
def test_a_faulty_answer_gives_a_sentence(tmp_path, answer, sentence):
    with pytest.raises(FailedAlone, match=f"It failed: .*{sentence}"):
        scores(tmp_path, lambda texts: answer, ["a", "b"])
    assert list(tmp_path.iterdir()) == []


def test_answers_outlast_a_failure_a_damaged_file_and_their_merging(tmp_path, monkeypatch):
    asked = []

    def length(texts):
        asked.extend(texts)
        return (len(text) / 10 if text != "stop" else 1 / 0 for text in texts)

    with pytest.raises(FailedAlone, match="ZeroDivisionError"):
        scores(tmp_path, length, ["a", "bb", "a", "stop"])
    (tmp_path / "damaged.parquet").write_text("x")
    monkeypatch.setattr(custom, "MAX_FILES", 2)
    for _ in range(3):
        assert scores(tmp_path, length, ["ccc", "bb", "a"]).to_list() == [0.3, 0.2, 0.1]
    assert asked == ["a", "bb", "stop", "ccc"] and len(list(tmp_path.iterdir())) == 2


def test_a_notebooks_scorer_that_counts_its_calls_stays_the_same(tmp_path, monkeypatch):
    notebook = ModuleType("__main__")
    exec("calls = []\ndef mine(texts):\n    calls.append(texts)", vars(notebook))
    monkeypatch.setitem(sys.modules, "__main__", notebook)
    before = own_code.version("__main__:mine", tmp_path)
    with own_code.running("__main__:mine"):
        notebook.mine(["a"])
    assert own_code.version("__main__:mine", tmp_path) == before is not None
