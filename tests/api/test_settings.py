from pathlib import Path

import numpy as np
import pytest

from tweetstock_dagster import UserError, open_lake
from tweetstock_dagster.api.arguments import as_names, as_settings
from tweetstock_dagster.experiments import changes, shelf
from tweetstock_dagster.settings import Settings
from tweetstock_dagster.settings.plain import as_parameter

CHEAP = {"models": {"names": ["nb"], "folds": 2}}
FOLDS = "select max(fold) from fold_predictions"


@pytest.mark.slow
def test_changed_settings_never_replace_results_unasked(small_lake, tweetstock):
    opened = open_lake(progress=False)
    first = opened.run(only="evaluations", settings=CHEAP)
    assert first["experiment"].count() == 0
    assert opened.settings()["models"]["names"] == ["nb"]
    assert opened.run(only="evaluations", settings=CHEAP).is_empty()

    name = opened.run(only="evaluations", settings={"models": {"folds": 3}})["experiment"][0]
    assert opened.experiment(name).sql(FOLDS).item() == 3
    assert opened.sql(FOLDS).item() == opened.settings()["models"]["folds"] == 2
    assert opened.run(only="evaluations").is_empty()

    command = ("run", "--only", "evaluations", "--experiment", "three", "--set", "models.folds=3")
    assert "Walk-forward results, experiment three" in tweetstock(*command).stdout
    assert tweetstock("sql", FOLDS, "--experiment", "three", "--format", "csv").stdout[-2] == "3"
    assert set(opened.compare()["experiment"]) == {"(lake)", "three", name}

    opened.adopt("three")
    assert opened.sql(FOLDS).item() == 3
    dropped = opened.experiment(name)
    opened.drop(name)
    with pytest.raises(UserError, match="no experiment"):
        dropped.status()


def test_a_ticker_may_be_a_number():
    assert as_names(np.array([7203, 6758])) == as_names("7203, 6758") == ["7203", "6758"]


def test_settings_on_a_command_line_need_no_quotes():
    given = ["models.names=[glm, nb]", "models.folds = 3", "market.exchange=XLON", "a.b=[[1], [2]]"]
    assert as_settings(given) == {
        "models": {"names": ["glm", "nb"], "folds": 3},
        "market": {"exchange": "XLON"},
        "a": {"b": [[1], [2]]},
    }
    with pytest.raises(UserError, match="NAME=VALUE"):
        as_settings(["folds"])


def test_settings_in_pythons_own_values_are_kept_as_meant(lake):
    opened = open_lake(lake.root, progress=False)
    given = {
        "penalty": None,
        "C": np.float32(0.5),
        "sizes": (2, None),
        "class_weight": {0: 1, 1: 3},
    }
    models = {"custom": {"lr": "a:b"}, "parameters": {"lr": given}, "seed": np.int64(3)}
    models |= {"names": {"lr"}, "targets": None, "lstm": {"glove_file": Path("glove.txt")}}
    market = {"aliases": [{"symbol": "FB", "ticker": "META", "since": None}]}
    started = shelf.start(lake, "swept", {"models": models, "market": market})
    opened.configure({"models": models, "market": market})
    opened.configure(opened.settings())
    assert opened.store.settings == started.settings
    assert as_parameter(started.settings.models.parameters["lr"]) == given | {"sizes": [2, None]}

    whole = shelf.start(started, "whole", {"models": {"parameters": {"lr": {"share": 1}}}})
    share = whole.settings.override({"models": {"parameters": {"lr": {"share": 1.0}}}})
    assert changes.in_words(changes.between(whole.settings, share)).endswith("lr.share = 1.0")
    assert not changes.between(Settings(), Settings().override({}))

    with pytest.raises(UserError, match=r"models\.parameters\.lr\.base is a object"):
        opened.configure({"models": {"parameters": {"lr": {"base": object()}}}})
    with pytest.raises(UserError, match="as a dict"):
        opened.run(settings="models.folds=3")
