"""What follows from the registries of scorers, models and targets."""

import shutil
import subprocess
import sys

import pytest

from tests.engine.test_versions import edit, stage_versions
from tweetstock_dagster.engine import versions
from tweetstock_dagster.engine.execute import build
from tweetstock_dagster.engine.planner import Planner
from tweetstock_dagster.lake.store import Lake
from tweetstock_dagster.models.registry import MODELS
from tweetstock_dagster.report.figures.canvas import colours
from tweetstock_dagster.sentiment.registry import SCORERS
from tweetstock_dagster.settings import Settings, targets


def test_the_stages_and_registries_import_no_heavy_library():
    script = """
import sys
from tweetstock_dagster.lake.registry import stage_modules
stage_modules()
print(*{"sklearn", "tensorflow", "scipy", "matplotlib"} & set(sys.modules), end="")
"""
    assert subprocess.check_output([sys.executable, "-c", script]) == b""


def test_a_scorers_code_is_in_the_version_of_the_stages_that_run_it(tmp_path):
    package = shutil.copytree(versions.PACKAGE, tmp_path / versions.PACKAGE.name)
    before = stage_versions(package)

    def changed():
        after = stage_versions(package)
        return {name for name in before if before[name] != after[name]}

    edit(package / "sentiment/vader.py", "def scores(", "ADDED = 1\n\n\ndef scores(")
    assert "tweet_sentiment" in changed()
    assert not changed() & {"raw_tweets", "clean_tweets", "prices", "feed_sessions"}


def test_editing_a_models_code_makes_only_that_files_models_stale(lake, tmp_path, monkeypatch):
    def stamps(root):
        planner = Planner(Lake.open(root))
        stages = planner.catalog.stages
        studies = {name: planner.version(stages[name]) for name in ("next_close", "stocknet_split")}
        return studies | {name: planner.version(stages["trained_models"], name) for name in MODELS}

    before = stamps(lake.root)
    package = shutil.copytree(versions.PACKAGE, tmp_path / versions.PACKAGE.name)
    edit(package / "models/elm.py", "alpha=30", "alpha=31")
    monkeypatch.setattr(versions, "PACKAGE", package)
    after = stamps(tmp_path / "other")
    assert {n for n in before if before[n] != after[n]} == {"elm", "next_close", "stocknet_split"}


@pytest.mark.parametrize("name", MODELS)
def test_a_models_fits_depend_on_its_own_sections_and_no_others(name):
    sections = {k for k, v in Settings().models.fit_settings(name).items() if isinstance(v, dict)}
    assert sections == set(MODELS[name].sections)


def test_many_models_get_distinct_colours_and_keep_them():
    many = colours([*MODELS, *map(str, range(30))])
    assert len(set(many.values())) == len(MODELS) + 30
    assert colours(MODELS).items() <= many.items()


def test_every_target_has_its_columns(small_lake_template):
    columns = small_lake_template.read("labels").columns
    for name, target in targets.LABELS.items():
        assert {name, f"past_{name}", target.move or name} <= set(columns)


def test_a_users_sql_gets_the_scorers_and_the_neutral_band(small_lake):
    (small_lake.root / "dbt_like_sql").mkdir()
    (small_lake.root / "dbt_like_sql" / "shares.sql").write_text("""
        select ticker, session,
        {% for scorer in scorers %}
        avg(({{ scorer }} >= {{ neutral_band }})::int) as {{ scorer }},
        {% endfor %}
        from {{ source('session_tweets') }} where exclusion_reason is null group by all
    """)
    build(small_lake, stages=["shares"])
    daily = small_lake.read("daily_sentiment").drop_nulls("post_count")
    both = small_lake.read("shares").join(daily, ["ticker", "session"])
    assert len(both) > 300
    for scorer in SCORERS:
        assert both[scorer].to_list() == pytest.approx(both[f"{scorer}_bullish_share"].to_list())
