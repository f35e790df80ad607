"""What the settings say of the user's own models, targets and scorers."""

import re
from collections.abc import Collection, Mapping

from pydantic import Field, field_validator

from tweetstock_dagster.settings.base import Section
from tweetstock_dagster.settings.targets import Moment, Target


def check_names(names: Collection[str], taken: Collection[str]) -> None:
    for name in names:
        if not re.fullmatch(r"[A-Za-z][A-Za-z0-9_-]*", name):
            raise ValueError(f"{name!r} is no name: write a letter, then letters, digits or _")
        if name.lower() in taken:
            raise ValueError(f"{name} is a built-in name, so choose another")


def check_references(references: Mapping[str, str], form: str) -> None:
    for name, reference in references.items():
        parts = reference.split(":")
        if len(parts) != 2 or not all(map(str.isidentifier, ".".join(parts).split("."))):
            raise ValueError(f'write {name} = "{form}", with no folder and no .py')


def check_column(column: str) -> str:
    if not re.fullmatch(r"\w+\.\w+", column):
        raise ValueError(f"write {column!r} as sql_model.column")
    return column


class CustomTarget(Section):
    """An outcome in the user's SQL model."""

    column: str
    """The outcome, as `sql_model.column`."""
    moment: Moment = "close"
    """When it is forecast: `close`, `pre_open` or `hour`."""
    horizon: int = Field(ge=1, le=250)
    """How many closes follow its moment until it is known."""
    continuous: bool = False
    """It is any number. Otherwise it is 0 or 1."""

    _is_a_column = field_validator("column")(check_column)

    def as_target(self, name: str) -> Target:
        return Target(
            title=name,
            moment=self.moment,
            is_continuous=self.continuous,
            horizon=self.horizon,
            column=self.column,
        )


class ScorerSettings(Section):
    """Your own scorers, beside VADER, SWN and SSWN."""

    custom: dict[str, str] = Field(default_factory=dict)
    """Functions from a list of texts to their scores from -1 to 1, such as
    `finbert = "my_scorers:finbert"`."""
    batch_size: int = Field(default=256, ge=1)
    """The most texts in one call."""

    @field_validator("custom")
    @classmethod
    def _named_functions(cls, custom: dict[str, str]) -> dict[str, str]:
        for name in custom:
            if not re.fullmatch(r"[a-z][a-z0-9_]*", name):
                raise ValueError(f"{name!r} names tables, so write small letters, digits and _")
        check_references(custom, "module:function")
        return custom

    @property
    def tables(self) -> tuple[str, ...]:
        """Each scorer's features."""
        return tuple(f"{name}_sentiment" for name in self.custom)

    @property
    def all_tables(self) -> tuple[str, ...]:
        """With the posts' scores."""
        return (*(f"{name}_scores" for name in self.custom), *self.tables)

    @property
    def overnight_features(self) -> list[str]:
        """Those that are known before their own session's open."""
        return [f"{name}_sentiment.overnight_{name}" for name in self.custom]
