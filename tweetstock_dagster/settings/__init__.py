"""A lake's settings, read from its `tweetstock.toml`."""

import tomllib
from collections.abc import Mapping
from pathlib import Path
from typing import Any

from pydantic import ValidationError

from tweetstock_dagster.errors import UserError
from tweetstock_dagster.settings.base import Section
from tweetstock_dagster.settings.evaluation import EvaluationSettings
from tweetstock_dagster.settings.features import (
    CleaningSettings,
    MarketSettings,
    OperationsSettings,
)
from tweetstock_dagster.settings.lexicon import LexiconSettings
from tweetstock_dagster.settings.live import LiveSettings
from tweetstock_dagster.settings.models import ModelSettings


class Settings(Section):
    """Every section of `tweetstock.toml`."""

    market: MarketSettings = MarketSettings()
    cleaning: CleaningSettings = CleaningSettings()
    lexicon: LexiconSettings = LexiconSettings()
    models: ModelSettings = ModelSettings()
    evaluation: EvaluationSettings = EvaluationSettings()
    live: LiveSettings = LiveSettings()
    operations: OperationsSettings = OperationsSettings()

    def override(self, changes: Mapping[str, Any], origin: str = "the settings") -> "Settings":
        """A copy with nested `changes` applied and checked."""
        try:
            return Settings.model_validate(merge(self.model_dump(), changes))
        except ValidationError as error:
            faults = (f"{'.'.join(map(str, e['loc']))}: {e['msg']}" for e in error.errors())
            raise UserError(f"Fix {origin}: {'; '.join(faults)}.") from None


def merge(into: Any, changes: Mapping[str, Any]) -> Any:
    """Applies nested `changes` to the mapping `into`, in place."""
    for key, value in changes.items():
        if isinstance(value, Mapping) and isinstance(into.get(key), Mapping):
            merge(into[key], value)
        else:
            into[key] = value
    return into


def load(path: Path) -> Settings:
    """The defaults, overridden by the file where there is one."""
    try:
        changes = tomllib.loads(path.read_text("utf-8-sig")) if path.exists() else {}
    except ValueError as error:
        raise UserError(f"{path} is not valid TOML in UTF-8: {error}.") from None
    return Settings().override(changes, str(path))
