"""Settings as a program gives them, in the values that TOML has."""

import os
from collections.abc import Iterable, Mapping, MutableMapping
from datetime import date
from typing import Any

from tweetstock_dagster.errors import UserError

# TOML has no None, and to an estimator that is a value like any other.
NONE = "None"
_PARAMETERS = "models.parameters."


def plain(changes: Mapping[str, Any]) -> dict[str, Any]:
    """Outside an estimator's parameters, None stays, and means that a setting is unset."""
    if not isinstance(changes, Mapping):
        raise UserError('Give the settings as a dict, such as {"models": {"folds": 3}}.')
    return {str(name): _plain(value, str(name)) for name, value in changes.items()}


def _plain(value: Any, setting: str) -> Any:
    if hasattr(type(value), "tolist"):  # NumPy's numbers and arrays, and pandas' columns.
        value = value.tolist()
    if value is None:
        return NONE if setting.startswith(_PARAMETERS) else None
    if isinstance(value, str | int | float | date):
        return value
    if isinstance(value, os.PathLike):
        return os.fspath(value)
    if isinstance(value, Mapping):
        return {str(name): _plain(inner, f"{setting}.{name}") for name, inner in value.items()}
    if isinstance(value, list | tuple | range | set):
        items: Iterable[Any] = sorted(value, key=str) if isinstance(value, set) else value
        return [_without_unset(_plain(item, setting)) for item in items]
    raise UserError(
        f"{setting} is a {type(value).__name__}, which tweetstock.toml cannot hold. Give a number, "
        'a text, a list or a dict. An object of yours is named, as in "__main__:pipeline" under '
        "models.custom."
    )


def _without_unset(item: Any) -> Any:
    if isinstance(item, dict):
        return {name: value for name, value in item.items() if value is not None}
    return item


def as_parameter(value: Any) -> Any:
    """As Python writes it: with None, and with the classes in `class_weight` as numbers."""
    if isinstance(value, list):
        return [as_parameter(item) for item in value]
    if isinstance(value, dict):
        return {int(k) if k.isdecimal() else k: as_parameter(v) for k, v in value.items()}
    return None if value == NONE else value


def edit(document: MutableMapping[str, Any], changes: Mapping[str, Any]) -> None:
    """Edits a TOML document, in which a setting is unset by leaving it out."""
    for name, value in changes.items():
        if isinstance(value, Mapping):
            if not isinstance(document.get(name), Mapping):
                document[name] = {}
            edit(document[name], value)
        elif value is None:
            document.pop(name, None)
        else:
            document[name] = value
