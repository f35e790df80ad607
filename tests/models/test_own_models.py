"""The user's estimators: where they are found, when they are stale, and how they fail."""

import sys
from types import ModuleType

import numpy as np
import pytest

from tests.engine.test_versions import edit
from tests.models import planted
from tweetstock_dagster.engine import own_code
from tweetstock_dagster.engine.execute import build
from tweetstock_dagster.engine.planner import Planner
from tweetstock_dagster.engine.request import parse_request
from tweetstock_dagster.errors import FailedAlone, UserError
from tweetstock_dagster.models.custom import CustomRegressor
from tweetstock_dagster.training import folds, walk_forward

MINE = """
import numpy as np
from sklearn.base import BaseEstimator, ClassifierMixin
from sklearn.linear_model import LogisticRegression, Ridge
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import FunctionTransformer
from my_parts import PENALTY

pipeline = make_pipeline(FunctionTransformer(lambda X: np.tanh(X)), Ridge())

def linear():
    return LogisticRegression(alpha=PENALTY)

class Bare:
    def fit(self, X, y):
        self.weights = X.T @ (y - 0.5)
    def predict(self, X):
        return X @ self.weights

class Answers(ClassifierMixin, BaseEstimator):
    def __init__(self, value=0.5, columns=2):
        self.value, self.columns = value, columns
    def fit(self, X, y):
        return self
    def predict_proba(self, X):
        return np.full((len(X), self.columns), self.value)

class Raises(Answers):
    def fit(self, X, y):
        raise RuntimeError("no GPU\\nhere")
"""


@pytest.fixture
def mine(tmp_path, monkeypatch):
    """The user's module, in the working folder."""
    folder = tmp_path / "work"
    folder.mkdir()
    monkeypatch.chdir(folder)
    (folder / "my_parts.py").write_text("PENALTY = 1\n")
    (folder / "my_models.py").write_text(MINE)
    return folder / "my_models.py"


def forecasts(mine, reference, **parameters):
    own_code.load(reference, mine.parent, "The model own")
    settings = planted.settings(custom={"own": reference}, parameters={"own": parameters})
    rows = planted.rows(sessions=120)
    last = folds.split(rows, "direction_1d", settings)[-2:-1]
    return walk_forward.predict(rows, "own", "direction_1d", settings, folds=last), rows


@pytest.mark.parametrize(
    ("reference", "parameters"),
    [
        ("sklearn.ensemble:ExtraTreesClassifier", {"n_estimators": 10, "min_samples_leaf": 5}),
        ("sklearn.linear_model:RidgeClassifier", {}),
        ("my_models:pipeline", {"ridge__alpha": 30}),
        ("my_models:linear", {}),
        ("my_models:Bare", {}),
    ],
)
def test_any_kind_of_estimator_finds_a_planted_signal_twice_alike(mine, reference, parameters):
    made, rows = forecasts(mine, reference, **parameters)
    assert planted.accuracy(made, rows) > 0.65
    assert made.equals(forecasts(mine, reference, **parameters)[0])


@pytest.mark.parametrize(
    ("reference", "parameters", "sentence"),
    [
        ("my_models:Raises", {}, "failed to fit: RuntimeError: no GPU here. Fix it"),
        ("my_models:Answers", {"columns": 3}, r"predict_proba returned the shape \(\d+, 3\)"),
        ("my_models:Answers", {"value": np.nan}, "returned NaN"),
        ("my_models:Answers", {"value": 7}, "returned 7, which is outside 0 to 1"),
        ("my_models:Answers", {"depth": 7}, "cannot be built: .*depth"),
        ("my_models:Absent", {}, "cannot be imported: .*Absent"),
        ("no_such_module:Model", {}, "cannot be imported: .*working folder"),
        ("collections:Counter", {}, "Counter is no estimator"),
    ],
)
def test_a_faulty_estimator_gives_a_sentence(mine, reference, parameters, sentence):
    with pytest.raises(FailedAlone, match=rf"The model own \({reference}\) .*{sentence}"):
        forecasts(mine, reference, **parameters)


@pytest.mark.parametrize(
    ("models", "sentence"),
    [
        ({"names": ["knn"]}, r"models.names has knn. Define it in \[models.custom\]"),
        ({"custom": {"glm": "a:B"}}, "glm is a built-in name"),
        ({"custom": {"../up": "a:B"}}, "is no name"),
        ({"custom": {"knn": "folder/a.py"}}, 'write knn = "module:Class"'),
        ({"parameters": {"glm": {"C": 1}}}, "models.parameters has glm"),
    ],
)
def test_faulty_settings_give_a_sentence(models, sentence):
    with pytest.raises(UserError, match=sentence):
        planted.settings(**models)


def test_an_edit_makes_exactly_its_readers_stale_and_planning_runs_nothing(mine, lake):
    custom = {"linear": "my_models:linear", "bare": "my_models:Bare"}
    lake = lake.override({"models": {"custom": custom, "names": ["glm", *custom]}})
    mine.write_text(f"{MINE}\nopen(__file__ + '.ran', 'w')\n")

    def stamps(lake):
        planner = Planner(lake)
        return set(planner.expected(planner.catalog.stages["trained_models"]).iter_rows())

    def stale_after(change):
        before = stamps(lake)
        return {key for key, *_ in stamps(change() or lake) - before}

    assert stale_after(lambda: edit(mine, "y - 0.5", "y - 0.4")) == {"bare"}
    assert stale_after(lambda: edit(mine.with_name("my_parts.py"), "1", "2")) == {"linear"}
    assert stale_after(lambda: edit(mine, "class Bare:", "class Bare:  # Plain.")) == set()
    changes = {"models": {"parameters": {"linear": {"C": 3}}}}
    assert stale_after(lambda: lake.override(changes)) == {"linear"}
    assert stale_after(mine.unlink) == {"linear", "bare"}
    assert not list(mine.parent.glob("*.ran"))


def test_one_process_runs_the_code_as_it_is_now(mine, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    assert own_code.load("my_models:linear", mine.parent, "It")().alpha == 1
    edit(mine.with_name("my_parts.py"), "1", "2")
    assert own_code.load("my_models:linear", mine.parent, "It")().alpha == 2
    mine.unlink()
    with pytest.raises(FailedAlone, match="No module named 'my_models'"):
        own_code.load("my_models:linear", mine.parent, "It")


@pytest.mark.slow
def test_a_notebooks_model_is_trained_renewed_and_usable_elsewhere(trained, monkeypatch):
    notebook = ModuleType("__main__")
    cell = """
from sklearn.linear_model import Ridge
SCALE = 1
class Mine(Ridge):
    def predict(self, X):
        return SCALE * super().predict(X)
"""
    exec(cell, vars(notebook))
    monkeypatch.setitem(sys.modules, "__main__", notebook)
    lake = trained.configure({"models": {"custom": {"Mine": "__main__:Mine"}}})
    lake, request = parse_request(lake, [], ["Mine"])
    assert build(lake, stages=["predictions"], request=request) == ["trained_models", "predictions"]
    tested = lake.read("fold_predictions").filter(model="Mine")
    assert set(tested["features"]) == {
        "posts",
        "prices",
    }
    made = lake.read("predictions")

    planner = Planner(lake)
    stage = planner.catalog.stages["trained_models"]
    exec(cell, vars(notebook))
    assert planner.stale(stage, ["Mine"]).is_empty()
    notebook.SCALE = 2
    assert len(planner.stale(stage, ["Mine"])) == 1

    monkeypatch.setitem(sys.modules, "__main__", ModuleType("__main__"))
    build(lake, stages=["predictions"], skip=["trained_models"], force=True)
    assert lake.read("predictions").sort(made.columns).equals(made.sort(made.columns))


@pytest.mark.slow
def test_faulty_models_fail_alone_and_the_run_goes_on(mine, small_lake, tweetstock):
    custom = {"good": "my_models:pipeline", "bad": "my_models:Raises", "gone": "nowhere:Model"}
    targets = ["direction_1d", "day_volume"]
    small_lake.configure(
        {"models": {"custom": custom, "names": ["bad", "glm"], "targets": targets}}
    )
    done = tweetstock("run", "--models", "bad,gone,good,glm", status=1)
    assert done.stderr.count("The model bad (my_models:Raises) failed to fit") == 1
    assert done.stderr.count("The model gone (nowhere:Model) cannot be imported") == 1
    judged = small_lake.read("evaluations").filter(target="direction_1d")
    verdicts = dict(judged["model", "verdict"].rows())
    assert verdicts["bad"] == verdicts["gone"] == "not trained" != verdicts["good"]
    assert set(small_lake.read("predictions").filter(model="good")["target"]) == set(targets)
    assert ">GOOD<" in (small_lake.root / "report.html").read_text()
    mine.unlink()
    assert "good" in tweetstock("status").stdout


def test_a_twin_that_is_poor_at_prices_gives_way_to_a_linear_one():
    rows = planted.rows(sessions=120, accuracy=0.5)
    rows = rows.with_columns(direction_1d=(rows["diff_5d"] > 0).cast(int))
    settings = planted.settings(custom={"own": "sklearn.dummy:DummyClassifier"}, folds=1)
    twin = walk_forward.predict(rows, "own", "direction_1d", settings, "prices")
    assert planted.accuracy(twin, rows) > 0.9


@pytest.mark.parametrize(
    "estimator", ["linear_model:Ridge", "svm:LinearSVC", "naive_bayes:GaussianNB"]
)
def test_a_regressor_or_a_classifier_learns_a_continuous_outcome(estimator):
    X = np.random.default_rng(0).normal(size=(600, 2))
    model = CustomRegressor("own", f"sklearn.{estimator}", {}, 0).fit(X[:300], 5 + 3 * X[:300, 0])
    assert model.score(X[300:], 5 + 3 * X[300:, 0]) > 0.7


@pytest.mark.parametrize(
    ("cell", "first", "second"),
    [
        ("mine = FunctionTransformer({})", "np.tanh", "np.abs"),
        ("mine = lambda x, pick={}: pick(x)", "min", "max"),
        ("mine = GridSearchCV(Tree(), dict(), cv=KFold({}))", 2, 3),
        ("class Cut:\n  def __init__(s, at): s.at = at\nmine = Cut({})", 1, 2),
        ("class Cut:\n  def score(s): return {}\nmine = Cut().score", 1, 2),
        ("class mine:\n  at: int = {}", 1, 2),
        ("@dataclass\nclass mine:\n  at: int = {}", 1, 2),
        ("since = date(2020, 1, {})\ndef mine(): return since", 1, 2),
        ("fit = Tree().fit([[0], [1]], [0, {}])\ndef mine(X): return fit.predict(X)", 1, 2),
    ],
)
def test_an_edit_in_a_notebook_is_seen_and_a_rerun_is_none(cell, first, second):
    def version(value, above=""):
        notebook = ModuleType("__main__")
        imports = """
from dataclasses import dataclass
from datetime import date
import numpy as np
from sklearn.model_selection import GridSearchCV, KFold
from sklearn.preprocessing import FunctionTransformer
from sklearn.tree import DecisionTreeRegressor as Tree
"""
        exec(imports + above + cell.format(value), vars(notebook))
        return own_code.in_memory.version(notebook, "mine")

    assert version(first) == version(first, "# A remark.\n") != version(second)
