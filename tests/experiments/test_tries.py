from datetime import date

import numpy as np
import polars as pl
import pytest

from tests.evaluation import panels
from tests.report.lakes import parse, words
from tweetstock_dagster.engine.execute import build
from tweetstock_dagster.evaluation.verdicts import judge
from tweetstock_dagster.experiments import comparing, record, shelf, tries
from tweetstock_dagster.experiments.recipes import Recipes
from tweetstock_dagster.lake.store import Lake
from tweetstock_dagster.report.page import render
from tweetstock_dagster.sources import synthetic
from tweetstock_dagster.sources.ledger.frames import ingest_frames
from tweetstock_dagster.stages.evidence.evaluations import EVALUATIONS

LABELS = panels.labels(100, tickers=4, sessions=180, drifts=0)


def count(lake, forecasts):
    found = EVALUATIONS.from_records(judge(forecasts, LABELS, lake.settings.evaluation).verdicts)
    return tries.count_forecasts(lake, found, forecasts, "mine.csv").row(0, named=True)


def noise(seed):
    return panels.forecasts(LABELS, panels.hint(LABELS, 0.5, seed))


def test_the_best_of_fifty_tries_on_noise_has_no_skill_and_a_real_effect_has(lake):
    lake = lake.override({"evaluation": {"draws": 200, "alpha": 0.2}})
    rows = [count(lake, noise(seed)) for seed in range(50)]
    best = count(lake, noise(int(np.argmin([row["p_value"] for row in rows]))))
    assert (best["verdict_alone"], best["verdict"], best["tries"]) == ("skill", "no evidence", 50)
    assert "50 were tried" in best["reason"]
    planted = count(lake, panels.forecasts(LABELS, panels.hint(LABELS, 0.75)))
    assert (planted["verdict"], planted["tries"]) == ("skill", 51)
    assert planted["p_tries"] == pytest.approx(51 * planted["p_value"])


def test_a_users_forecasts_count_once_on_more_data_and_only_on_their_dates(lake):
    whole = noise(0)
    early, late = (whole.filter(pl.col("fold") == fold) for fold in (1, 2))
    assert count(lake, early)["tries"] == 1
    assert count(lake, noise(1).filter(fold=2))["tries"] == 1
    assert count(lake, whole.reverse().with_columns(model=pl.lit("renamed")))["tries"] == 2
    assert count(lake, late)["tries"] == 3


def test_a_users_signal_counts_for_each_outcome_and_each_change_of_its_values(lake):
    def tested(values):
        tests = pl.DataFrame({"signal": "level", "outcome": ["gap", "day_range"], "p_value": 0.02})
        tests = tests.with_columns(verdict=pl.lit("signal"))
        return tries.count_signals(lake, tests, values, "Python").row(0, named=True)

    assert tested(LABELS.head(400))["verdict"] == tested(LABELS)["verdict"] == "signal"
    again = tested(LABELS.with_columns(pl.col("level").abs()))
    assert (again["verdict"], again["tries"]) == ("no evidence", 4)


def test_a_recipe_has_only_what_bears_on_the_test(lake):
    def recipe(**changes):
        return Recipes(lake.override(changes), "trained_models").of_model("elm", "direction_1d")

    plain = recipe()
    assert plain == recipe(
        models={"names": ["elm"], "lstm": {"units": 3}, "compare_swn": True},
        evaluation={"alpha": 0.1},
        lexicon={"unknown_min_posts": 1},
        operations={"date_grain": "day"},
    )
    assert recipe(models={"elm": {"alpha": 2}})["settings"] == "models.elm.alpha = 2.0"
    assert recipe(cleaning={"min_words": 2})["recipe"] != plain["recipe"]

    own, seen = lake.root / "dbt_like_sql/mine.sql", []
    own.parent.mkdir()
    for sql in ("select 1 as x", "-- A note.\nselect 1\n  as x", "select 2 as x"):
        own.write_text(sql)
        assert recipe() == plain
        seen.append(recipe(models={"features": ["mine.x"]}))
    assert seen[0] == seen[1] != seen[2]


def test_editing_a_scorer_that_a_feature_reads_is_another_recipe(lake):
    (lake.root / "dbt_like_sql").mkdir()
    (lake.root / "dbt_like_sql/mine.sql").write_text("from {{ ref('tone_sentiment') }}")
    lake = lake.configure({"scorers": {"custom": {"tone": "tone_of_tries:score"}}})
    reading, seen = lake.override({"models": {"features": ["mine.tone_mean"]}}), []
    for value in (0, 1):
        (lake.root / "tone_of_tries.py").write_text(f"def score(texts): return [{value}]")
        recipes = (Recipes(each, "trained_models") for each in (lake, reading))
        seen.append([each.of_model("glm", "direction_1d")["recipe"] for each in recipes])
    assert seen[0][0] == seen[1][0] and seen[0][1] != seen[1][1]


@pytest.mark.slow
def test_other_values_in_a_features_file_are_a_try_unless_they_bring_sessions(lake, tmp_path):
    (lake.root / "dbt_like_sql").mkdir()
    (lake.root / "dbt_like_sql/mine.sql").write_text(f"from '{tmp_path}/mine.csv'")
    lake, totals = lake.override({"models": {"features": ["mine.x"]}}), []
    for rows, day in (("1", 1), ("22", 1), ("333", 2), ("4444", 2)):
        (tmp_path / "mine.csv").write_text(rows)
        test = Recipes(lake, "trained_models").of_model("glm", "direction_1d")
        test |= {"name": "glm", "target": "direction_1d", "p_value": 0.5, "result": rows}
        period = {"first_session": date(2021, 1, 1), "last_session": date(2021, 6, day)}
        record.add(lake, "model", [test | period])
        totals.append(record.total(lake))
    assert totals == [1, 2, 2, 3]


@pytest.mark.slow
def test_every_way_of_trying_counts_and_compare_shows_it(judged, sample):
    def run(lake, **options):
        build(lake, stages=["evaluations"], **options)
        return record.total(lake)

    assert run(shelf.start(judged, "tiny", {"models": {"elm": {"hidden_units": 1}}})) == 3
    shelf.start(judged, "waiting", {"cleaning": {"min_words": 2}})
    rows = comparing.models(judged)
    assert rows.select("experiment", "model", "out_of_date", "tries").rows() == [
        ("(lake)", "elm", False, 3),
        ("(lake)", "nb", False, 3),
        ("tiny", "elm", False, 3),
        ("tiny", "nb", False, 3),
        ("waiting", None, True, None),
    ]
    own, _, tiny, same, _ = rows.to_dicts()
    assert tiny["changed"] == "models.elm.hidden_units = 1"
    assert tiny["difference"] == pytest.approx(tiny["auc"] - own["auc"])
    assert tiny["difference_low"] < tiny["difference"] < tiny["difference_high"]
    assert same["difference_high"] == pytest.approx(0)
    shelf.drop(judged, "tiny")

    # A seed means nothing to naive Bayes. Stale fits do not speak for the new settings.
    edited = judged.configure({"models": {"seed": 1}})
    assert run(edited, skip=["trained_models"]) == 3
    assert run(edited) == 4
    ingest_frames(edited, "more", sample.posts, sample.prices)
    assert run(edited) == 4


def test_an_experiment_adds_tries_only_for_the_signals_that_it_changes(judged):
    build(judged, stages=["signal_tests"])
    before = tries.signal_tests(judged)
    assert before["p_tries"].equals(before["p_holm"])
    (judged.root / "lexicon").mkdir()
    (judged.root / "lexicon/overrides.csv").write_text("term,score\nbullish,-1\nbuy,-1\n")
    build(shelf.start(judged, "contrary"), stages=["signal_tests"])
    added = judged.read("tries").filter(origin="contrary", kind="signal")
    new = added.filter(
        pl.col("try_id") > judged.read("tries").filter(pl.col("origin").is_null())["try_id"].max()
    )
    assert {"sswn_mean"} <= set(new["name"]) <= {"sswn_mean", "overnight_sswn"}
    rows = comparing.signals(judged).filter(outcome="forward_return_1d", signal="sswn_mean")
    assert rows["tries"].to_list() == [len(before) + len(new)] * 2
    assert rows["out_of_date"].to_list() == [True, False]
    assert rows["difference"][1] == pytest.approx(rows["ic"][1] - rows["ic"][0])


def test_the_report_gives_the_verdict_that_counts_every_try(judged):
    rows = judged.read("evaluations")
    assert "help to predict" in words(parse(render(judged)), "h1")
    others = {"name": "other", "target": "direction_1d", "p_value": 0.5}
    others |= rows.select("first_session", "last_session").row(0, named=True)
    record.add(judged, "model", [others | {"result": str(n)} for n in range(48)])
    barely = rows.with_columns(p_value=0.01, p_value_vs_prices=0.01)
    judged.write(EVALUATIONS, barely)
    page = parse(render(judged))
    assert words(page, "h1").startswith("No evidence that the posts predict")
    assert "elm for direction_1d (one of 50 tries)" in words(page, "#lucky")


@pytest.mark.slow
def test_the_best_of_fifty_experiments_on_noise_has_no_skill(tmp_path):
    cheap = {"models": {"names": ["elm"], "folds": 1}, "evaluation": {"draws": 200, "alpha": 0.2}}
    lake = Lake.open(tmp_path).configure(cheap)
    sample = synthetic.market(1, tickers=2, sessions=100, accuracy=0.5)
    ingest_frames(lake, "noise", sample.posts, sample.prices)
    features = []

    def run(seed):
        # Under one name, which forgets its results each time, and none of its tries.
        changes = {"models": {"seed": seed, "elm": {"hidden_units": 3}}}
        experiment = shelf.start(lake, "again", changes)
        ran = build(experiment, stages=["evaluations"], skip=features)
        features.extend(set(ran) - {"trained_models", "evaluations"})
        return experiment.read("evaluations").row(0, named=True)

    found = [run(seed) for seed in range(50)]
    run(
        min(range(50), key=lambda seed: (found[seed]["verdict"] != "skill", found[seed]["p_value"]))
    )
    row = comparing.models(lake).filter(experiment="again").row(0, named=True)
    assert (row["verdict_alone"], row["verdict"], row["tries"]) == ("skill", "no evidence", 50)
