"""What the user chose that bears on a test. The data and tweetstock's own code are no part of it.

Settings count only where they are not the defaults, so a release that adds one changes no recipe.
"""

import hashlib
import json
from collections.abc import Iterable
from typing import Any

from tweetstock_dagster.engine import own_code
from tweetstock_dagster.engine.catalog import Catalog
from tweetstock_dagster.experiments import changes
from tweetstock_dagster.lake.sql_models import bare_sql, load_queries, sql_files
from tweetstock_dagster.lake.store import Lake
from tweetstock_dagster.settings import Settings

# These change no feature of a ticker that has prices.
_NO_FEATURE = {"market": {"tickers", "sectors"}, "lexicon": {"unknown_min_posts"}}


class Recipes:
    """Those of one stage's tests, as the `recipe`, `settings` and `files` of rows of `tries`."""

    def __init__(self, lake: Lake, stage: str) -> None:
        self._lake = lake
        sections = {"market", "cleaning", "lexicon"}
        self._upstream = lake.settings.model_dump(
            include=sections, exclude=_NO_FEATURE, exclude_defaults=True, exclude_none=True
        )
        self._read = {each.name for each in Catalog(lake).select(None, [stage])}
        self._files = _own_files(lake, self._read)
        queries = [query for query in load_queries(lake.root) if query.name in self._read]
        data = [file for query in queries for file in query.files()]
        self._data = {"files": digest(repr(data))} if data else {}

    def of_signal(self, signal: str) -> dict[str, str]:
        sectors = self._lake.settings.market.sectors
        scorers = self._lake.settings.scorers.custom
        own = [name for name in scorers if signal in (f"{name}_mean", f"overnight_{name}")]
        return self._recipe(signal, {"sectors": sectors}, self._code(scorers[name] for name in own))

    def of_model(self, model: str, target: str) -> dict[str, str]:
        models = self._lake.settings.models
        read = models.model_copy(update={"targets": (target,)}).fit_settings(model)
        chosen = changes.nested(Settings().models.model_dump(mode="json"), read)
        unread = {"targets", "compare_swn"}
        own = {name: value for name, value in chosen.items() if name in read.keys() - unread}
        references = [models.custom[model]] if model in models.custom else []
        for name, reference in self._lake.settings.scorers.custom.items():
            if f"{name}_scores" in self._read:
                references.append(reference)
        return self._recipe(model, {"models": own}, self._code(references))

    def _code(self, references: Iterable[str]) -> list[str | None]:
        return [own_code.version(reference, self._lake.root) for reference in references]

    def _recipe(self, name: str, own: dict[str, Any], code: object) -> dict[str, str]:
        settings = {key: value for key, value in (self._upstream | own).items() if value}
        text = json.dumps([name, settings, self._files, code], sort_keys=True, default=str)
        return {"recipe": digest(text), "settings": changes.in_words(settings)} | self._data


def _own_files(lake: Lake, read: set[str]) -> dict[str, str]:
    """The user's lexicon files, and their SQL models that are `read`, without comments."""
    files = {path.name: digest(path.read_bytes().hex()) for path in lake.root.glob("lexicon/*.csv")}
    for folder, path in sql_files(lake.root):
        if folder.parent == lake.root and path.stem.lower() in read:
            files[path.name] = bare_sql(path)
    return files


def digest(text: str) -> str:
    return hashlib.sha256(text.encode()).hexdigest()[:16]
