"""The user's code behind a fit's features. Once it is edited, the fit would misread them."""

import json
from collections.abc import Iterable

from tweetstock_dagster.engine import own_code
from tweetstock_dagster.errors import UserError
from tweetstock_dagster.experiments.recipes import digest
from tweetstock_dagster.lake.sql_models import bare_sql, lineage, load_queries
from tweetstock_dagster.lake.store import Lake
from tweetstock_dagster.training import panels


def feature_code(lake: Lake, features: Iterable[str]) -> dict[str, str | None]:
    """A hash of each of the user's SQL models and scorers that the panels or the features read."""
    queries = load_queries(lake.root)
    tables = {*panels.TABLES, *(feature.partition(".")[0] for feature in features)}
    models = {model for table in tables for model in lineage(queries, table)}
    code: dict[str, str | None] = {
        model.path.name: digest(bare_sql(model.path))
        for model in sorted(models, key=lambda model: model.name)
        if not model.is_shipped
    }
    read = tables.union(*(model.reads for model in models))
    for name, reference in lake.settings.scorers.custom.items():
        if read & {f"{name}_scores", f"{name}_sentiment"}:
            code[f"the scorer {name}"] = own_code.version(reference, lake.root)
    return code


def require_as_fitted(lake: Lake, model: str) -> None:
    fits = lake.read("trained_models", ["settings", "feature_code"], parts=[model])
    for settings, code in fits.drop_nulls().unique().rows():
        then, now = json.loads(code), feature_code(lake, json.loads(settings)["features"])
        if edited := sorted(name for name in {*then, *now} if then.get(name) != now.get(name)):
            raise UserError(
                f"The saved {model} fit was trained before a change to {' and '.join(edited)}, so "
                "it would misread its features. `tweetstock run` retrains it."
            )
