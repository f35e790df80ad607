import os
import shutil

import pytest
from deltalake import DeltaTable

from tests.support import assert_same_tables
from tweetstock_dagster.engine.cleanup import clean_up
from tweetstock_dagster.engine.execute import build
from tweetstock_dagster.engine.progress import Progress
from tweetstock_dagster.engine.verification import findings
from tweetstock_dagster.errors import UserError
from tweetstock_dagster.experiments import comparing, shelf
from tweetstock_dagster.lake.store import Lake
from tweetstock_dagster.sources.ledger.frames import ingest_frames

SMALL = {"models": {"elm": {"hidden_units": 5}}}


def computed(lake, stage="evaluations"):
    lines = []
    build(lake, stages=[stage], progress=Progress(lines.append))
    return [line.partition(":")[0] for line in lines if line.endswith(" s")]


@pytest.mark.slow
def test_an_experiment_computes_what_differs_and_is_adopted_without_training(
    judged, sample, tmp_path
):
    commits = set(judged.root.glob("tables/*/_delta_log/*"))
    small = shelf.start(judged, "small", SMALL)
    assert computed(small) == ["trained_models (elm)", "evaluations"]
    changed = {path.parts[-3] for path in set(judged.root.glob("tables/*/_delta_log/*")) - commits}
    assert changed <= {"tries"}
    assert small.files("raw_tweets")[0].samefile(judged.files("raw_tweets")[0])
    assert len(small.read("quality_results")) == len(judged.read("quality_results"))

    ingest_frames(judged, "more", sample.posts, sample.prices)
    assert "trained_models (elm)" in computed(judged)
    assert computed(shelf.start(judged, "small")) == ["trained_models (elm)", "evaluations"]

    moved = Lake.open(shutil.move(judged.root, tmp_path / "moved"))
    for fit in moved.root.glob("fits/*"):
        os.utime(fit, (0, 0))
    assert clean_up(moved) > 0
    assert list(findings(moved)) == []
    adopted = shelf.adopt(moved, "small")
    assert adopted.settings.models.elm.hidden_units == 5
    assert_same_tables(adopted, Lake.open(moved.root / "experiments/small"), ["evaluations"])
    shelf.drop(adopted, "small")
    assert computed(adopted) == []
    assert list(findings(adopted)) == []
    assert list(moved.root.glob("experiments/*")) == []


def test_damage_in_an_experiment_is_found_and_mended(judged):
    copy = shelf.start(judged, "copy")
    assert computed(copy, "prices") == []
    copy.files("prices")[0].unlink()
    (finding,) = findings(judged)
    assert "experiments/copy/tables/prices" in finding.problem
    finding.mend()
    assert computed(copy, "prices") == []
    assert_same_tables(copy, judged, ["prices"])


def test_a_table_is_taken_over_one_with_other_columns(judged):
    folder = judged.root / "dbt_like_sql"
    folder.mkdir()
    (folder / "mine.sql").write_text("select 1 as one")
    other = shelf.start(judged, "other")
    build(other, stages=["mine"])
    (folder / "mine.sql").write_text("select 'two' as two")
    build(judged, stages=["mine"])
    assert computed(other, "mine") == []
    assert other.read("mine").to_dicts() == [{"two": "two"}]
    assert [field.name for field in DeltaTable(other.folder("mine").path).schema().fields] == [
        "two"
    ]


def test_an_experiment_whose_sql_model_is_gone_stops_nothing_else(lake):
    model = lake.root / "dbt_like_sql/mine.sql"
    model.parent.mkdir()
    model.write_text("select 1 as x")
    shelf.start(lake, "old", {"models": {"features": ["mine.x"]}})
    model.unlink()
    assert comparing.models(lake).filter(experiment="old")["out_of_date"].item()
    assert list(findings(lake)) == []
    with pytest.raises(UserError, match="names mine"):
        shelf.adopt(lake, "old")
    assert Lake.open(lake.root).settings == lake.settings


@pytest.mark.parametrize("text", ["[models", "[models]\nfold = 2"])
def test_an_experiment_with_broken_settings_is_named_and_stops_nothing_else(lake, text):
    (shelf.start(lake, "bad").results / "tweetstock.toml").write_text(text)
    shelf.start(lake, "good", SMALL)
    problems = dict(comparing.models(lake)["experiment", "problem"].rows())
    assert "experiments/bad/tweetstock.toml" in problems.pop("bad")
    assert problems == {"(lake)": None, "good": None}
    (finding,) = findings(lake)
    assert "drop bad" in finding.problem
    shelf.drop(lake, "bad")
    assert list(findings(lake)) == []


def test_an_experiment_keeps_its_settings_and_adopting_keeps_comments(lake):
    alias = {"symbol": "FB", "ticker": "META", "until": "2022-06-08"}
    kept = shelf.start(lake, "a", {"market": {"aliases": [alias]}} | SMALL).settings
    (lake.root / "tweetstock.toml").write_text(
        "# mine\n[lexicon]\nlearn_until = 2020-01-01\n[market.names]\nA = ['Acme']\n"
        "[operations]\ndate_grain = 'day'\n"
    )
    lake = Lake.open(lake.root)
    expected = kept.override({"operations": {"date_grain": "day"}})
    assert shelf.start(lake, "a").settings == expected
    assert shelf.adopt(lake, "a").settings == expected
    assert (lake.root / "tweetstock.toml").read_text().startswith("# mine")


@pytest.mark.parametrize("name", ["", "..", "../up", "a/b", ".hidden", "a b", "x" * 65, "a\n"])
def test_a_name_that_is_no_plain_folder_is_refused(lake, name):
    with pytest.raises(UserError, match="cannot name"):
        shelf.start(lake, name, SMALL)
    with pytest.raises(UserError, match="has no experiment"):
        shelf.drop(lake, name)
    assert not (lake.root / "experiments").exists()


def test_a_users_folder_is_no_experiment(lake):
    notes = lake.root / "experiments/notes/todo.txt"
    notes.parent.mkdir(parents=True)
    notes.write_text("mine")
    with pytest.raises(UserError, match="is there already"):
        shelf.start(lake, "notes")
    with pytest.raises(UserError, match="has no experiment notes"):
        Lake.open(notes.parent)
    assert list(notes.parent.iterdir()) == [notes]


def test_the_lake_itself_cannot_be_dropped(lake):
    """A run of the lake's own gives None as its experiment."""
    shelf.start(lake, "other")
    with pytest.raises(UserError, match="no experiment"):
        shelf.drop(lake, None)
    assert lake.open_experiment("other").results.exists()
