"""What follows from the registries of scorers, models and targets."""

import shutil
import subprocess
import sys

import pytest

from tests.engine.test_versions import edit, stage_versions
from tweetstock_dagster.engine import versions
from tweetstock_dagster.engine.execute import build
from tweetstock_dagster.models.registry import MODELS
from tweetstock_dagster.report.figures.canvas import colours
from tweetstock_dagster.sentiment.registry import SCORERS
from tweetstock_dagster.settings import Settings, targets

FITTERS = {"trained_models", "predictions", "next_close", "post_classification", "tuning_trials"}
AUDITS = {"leakage_audit", "stocknet_split"}


def test_the_stages_and_registries_import_no_heavy_library():
    script = """
import sys
from tweetstock_dagster.lake.registry import stage_modules
stage_modules()
print(*{"sklearn", "tensorflow", "scipy", "matplotlib"} & set(sys.modules), end="")
"""
    assert subprocess.check_output([sys.executable, "-c", script]) == b""


def test_a_models_or_a_scorers_code_is_in_the_version_of_the_stages_that_run_it(tmp_path):
    package = shutil.copytree(versions.PACKAGE, tmp_path / versions.PACKAGE.name)
    before = stage_versions(package)

    def changed():
        after = stage_versions(package)
        return {name for name in before if before[name] != after[name]}

    edit(package / "models/classic.py", "C=0.6", "C=0.7")
    assert changed() == {*FITTERS, *AUDITS, "report"}
    edit(package / "sentiment/vader.py", "def scores(", "ADDED = 1\n\n\ndef scores(")
    assert "tweet_sentiment" in changed()
    assert not changed() & {"raw_tweets", "clean_tweets", "prices", "feed_sessions"}


@pytest.mark.parametrize("name", MODELS)
def test_a_models_fits_depend_on_its_own_sections_and_no_others(name):
    sections = {k for k, v in Settings().models.fit_settings(name).items() if isinstance(v, dict)}
    assert sections == set(MODELS[name].sections)


def test_any_number_of_models_get_distinct_colours_and_keep_them():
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
