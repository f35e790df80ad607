"""The user's code behind a fit's features. Once it is edited, the fit would misread them."""

import hashlib
import json
from collections.abc import Iterable

from tweetstock_dagster.engine import own_code
from tweetstock_dagster.errors import UserError
from tweetstock_dagster.lake.sql_models import bare_sql, load_queries
from tweetstock_dagster.lake.store import Lake
from tweetstock_dagster.training import panels


def feature_code(lake: Lake, features: Iterable[str]) -> dict[str, str | None]:
    """A hash of each of the user's SQL models and scorers that the panels or the features read."""
    queries = {query.name: query for query in load_queries(lake.root) if not query.is_test}
    waiting = [*panels.TABLES, *(feature.partition(".")[0] for feature in features)]
    read: set[str] = set()
    while waiting:
        read.add(table := waiting.pop())
        if table in queries:
            waiting += set(queries[table].reads) - read
    code: dict[str, str | None] = {
        query.path.name: hashlib.sha256(bare_sql(query.path).encode()).hexdigest()[:16]
        for query in queries.values()
        if query.name in read and not query.is_shipped
    }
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
