import pytest

from tweetstock_dagster import UserError, open_lake
from tweetstock_dagster.api.arguments import as_settings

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


def test_settings_on_a_command_line_need_no_quotes():
    given = ["models.names=[glm, nb]", "models.folds = 3", "market.exchange=XLON", "a.b=[[1], [2]]"]
    assert as_settings(given) == {
        "models": {"names": ["glm", "nb"], "folds": 3},
        "market": {"exchange": "XLON"},
        "a": {"b": [[1], [2]]},
    }
    with pytest.raises(UserError, match="NAME=VALUE"):
        as_settings(["folds"])
