"""A lake's settings, read from its `tweetstock.toml`."""

import tomllib
from collections.abc import Iterator, Mapping
from pathlib import Path
from typing import Any

from pydantic import ValidationError

from tweetstock_dagster.errors import UserError
from tweetstock_dagster.settings.base import Section
from tweetstock_dagster.settings.custom import ScorerSettings
from tweetstock_dagster.settings.evaluation import EvaluationSettings
from tweetstock_dagster.settings.features import (
    CleaningSettings,
    MarketSettings,
    OperationsSettings,
)
from tweetstock_dagster.settings.lexicon import LexiconSettings
from tweetstock_dagster.settings.live import LiveSettings
from tweetstock_dagster.settings.models import ModelSettings
from tweetstock_dagster.settings.plain import plain

_PLAINER = {
    "extra_forbidden": "there is no such setting, so check its spelling and its [section]",
    "tuple_type": "write a list, in square brackets",
    "too_short": "name at least one",
}


class Settings(Section):
    """Every section of `tweetstock.toml`."""

    market: MarketSettings = MarketSettings()
    cleaning: CleaningSettings = CleaningSettings()
    lexicon: LexiconSettings = LexiconSettings()
    scorers: ScorerSettings = ScorerSettings()
    models: ModelSettings = ModelSettings()
    evaluation: EvaluationSettings = EvaluationSettings()
    live: LiveSettings = LiveSettings()
    operations: OperationsSettings = OperationsSettings()

    def override(self, changes: Mapping[str, Any], origin: str = "the settings") -> Settings:
        """A copy with nested `changes` applied and checked."""
        try:
            return Settings.model_validate(merge(self.model_dump(), plain(changes)))
        except ValidationError as error:
            raise UserError(f"Fix {origin}: {'; '.join(_faults(error))}.") from None


def _faults(error: ValidationError) -> Iterator[str]:
    for fault in error.errors():
        # Pydantic also calls a list too short when its items were wrong.
        if not (fault["type"] == "too_short" and fault["input"]):
            problem = _PLAINER.get(fault["type"], fault["msg"]).removeprefix("Value error, ")
            yield f"{'.'.join(map(str, fault['loc']))}: {problem}"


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
