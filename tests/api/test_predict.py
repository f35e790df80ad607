import pytest
from sklearn.linear_model import RidgeClassifier

from tweetstock_dagster import open_lake


@pytest.mark.slow
def test_a_failing_model_is_a_warning_beside_the_others_forecasts(small_lake, monkeypatch):
    opened = open_lake(progress=False)
    models = {"custom": {"mine": "sklearn.linear_model:RidgeClassifier"}, "names": ["nb", "mine"]}
    opened.run(only="trained_models", settings={"models": models | {"folds": 2}})

    def broken(self, X):
        raise ValueError("no licence")

    for method in ("predict", "decision_function"):
        monkeypatch.setattr(RidgeClassifier, method, broken)
    with pytest.warns(UserWarning, match="mine.*no licence"):
        assert set(opened.predict()["model"]) == {"nb"}
    assert opened.sql("select distinct model from issued_forecasts").item() == "nb"
    monkeypatch.undo()
    assert set(opened.predict(models="mine")["model"]) == {"mine"}
