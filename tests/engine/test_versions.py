"""Editing a rule makes exactly its readers stale."""

import shutil

import pytest

from tweetstock_dagster.engine import versions
from tweetstock_dagster.engine.planner import Planner
from tweetstock_dagster.lake.registry import stage_modules


def stage_versions(package):
    code = versions.Code.of_package(package)
    modules = [m.__name__ for m in stage_modules() if hasattr(m, "STAGE")]
    return {name.rpartition(".")[2]: code.version(name) for name in modules}


@pytest.fixture(scope="module")
def before():
    return stage_versions(versions.PACKAGE)


@pytest.fixture
def package(tmp_path):
    ignored = shutil.ignore_patterns("__pycache__")
    return shutil.copytree(versions.PACKAGE, tmp_path / versions.PACKAGE.name, ignore=ignored)


def edit(path, old, new):
    assert old in path.read_text()
    path.write_text(path.read_text().replace(old, new, 1))


@pytest.mark.parametrize(
    ("file", "old", "new", "readers"),
    [
        (
            "sentiment/__init__.py",
            "BAND = 0.05",
            "BAND = 0.1",
            "daily_sentiment report",
        ),
        (
            "evaluation/metrics.py",
            "THRESHOLD = 0.5",
            "THRESHOLD = 0.6",
            "evaluations backtests leakage_audit stocknet_split report",
        ),
        ("stages/models/trained_models.py", '" ".join(', '"; ".join(', "trained_models"),
        ("stages/sources/prices.py", "DAYS = 5", "DAYS = 6", "prices"),
        ("report/templates/style.css", "{", "{ ", "report data_docs"),
        ("report/figures/forecasts.py", "lw=1.1", "lw=1.2", "report"),
        ("models/elm.py", '"""\n', ' More."""\n# A comment.\n', ""),
    ],
)
def test_an_edit_changes_the_versions_of_its_readers(before, package, file, old, new, readers):
    edit(package / file, old, new)
    after = stage_versions(package)
    assert {name for name in before if before[name] != after[name]} == set(readers.split())


def test_a_moved_file_is_still_followed(package):
    (package / "evaluation/granger.py").rename(package / "evaluation/causality.py")
    edit(package / "stages/evidence/granger_tests.py", "evaluation.granger", "evaluation.causality")
    moved = stage_versions(package)
    edit(package / "evaluation/causality.py", "SESSIONS = 20", "SESSIONS = 21")
    assert stage_versions(package)["granger_tests"] != moved["granger_tests"]


def test_a_stage_whose_code_changed_is_stale(small_lake, package, monkeypatch):
    edit(package / "sentiment/__init__.py", "BAND = 0.05", "BAND = 0.1")
    monkeypatch.setattr(versions, "PACKAGE", package)
    planner = Planner(small_lake)
    behind = [s.name for s in planner.catalog.select("features") if planner.is_behind(s)]
    assert behind == ["daily_sentiment"]


@pytest.mark.parametrize(
    "use",
    [
        "from own.tools import *\ndef run(): return rule()",
        "from own import tools\ndef run(name): return getattr(tools, name)()",
    ],
)
def test_what_a_package_passes_on_is_followed(tmp_path, use):
    (tools := tmp_path / "own/tools").mkdir(parents=True)
    (tools / "__init__.py").write_text("from .rules import rule")
    (tools / "rules.py").write_text("def rule(): return 1")
    (tmp_path / "own/main.py").write_text(use)
    first = versions.OwnCode.of_package(tools.parent).version("own.main.run")
    edit(tools / "rules.py", "1", "2")
    assert versions.OwnCode.of_package(tools.parent).version("own.main.run") != first
