"""The lake, with its settings as typed config in the Launchpad, and the live sources."""

from collections.abc import Iterator, Sequence
from pathlib import Path
from types import NoneType, UnionType
from typing import Any, Literal, Union, get_args, get_origin

import dagster as dg
from pydantic import BaseModel

from tweetstock_dagster.engine.request import Request, parse_request
from tweetstock_dagster.lake.store import Lake
from tweetstock_dagster.orchestration.instance import showing_life
from tweetstock_dagster.settings import Settings
from tweetstock_dagster.sources import live


class LiveSource(dg.ConfigurableResource[Any]):
    """A live source, off until its section of the settings names something to fetch.

    Its token is read from the environment and is no part of the config, which Dagster stores.
    """

    name: str

    def poll(self, lake: Lake) -> live.Fetched | None:
        is_on = self.name in live.configured(lake.settings)
        return live.SOURCES[self.name](lake) if is_on else None


def lake_resource(root: Path) -> dg.ResourceDefinition:
    """The lake with its saved settings. A value given in the Launchpad holds for that run.

    The config has no defaults, or an open tab would keep and send the settings of its day.
    """

    def for_run(context: dg.InitResourceContext) -> Iterator[Lake]:
        lake = Lake.open(root)
        with showing_life(lake, context.run.run_id if context.run else "none"):
            yield lake.override(context.resource_config or {})

    return dg.ResourceDefinition(
        for_run, config_schema=_fields(Settings), description=f"The lake in {root}."
    )


def requested(
    lake: Lake,
    tickers: Sequence[str],
    models: Sequence[str],
    first: str | None = None,
    last: str | None = None,
) -> tuple[Lake, Request]:
    """`parse_request`, but a new ticker or model joins the saved settings and not the run's."""
    changes = changed_settings(lake)
    saved, request = parse_request(Lake.open(lake.root), tickers, models, first, last)
    lake = saved.override(changes)
    names = list(dict.fromkeys([*lake.settings.models.names, *request.models]))
    return lake.override({"models": {"names": names}}), request


def changed_settings(lake: Lake) -> dict[str, Any]:
    """The nested settings in which the lake differs from its file."""
    saved = Lake.open(lake.root).settings
    return _changes(saved.model_dump(mode="json"), lake.settings.model_dump(mode="json"))


def _changes(before: dict[str, Any], after: dict[str, Any]) -> dict[str, Any]:
    changes = {}
    for name, value in after.items():
        if isinstance(value, dict) and isinstance(before.get(name), dict):
            if inner := _changes(before[name], value):
                changes[name] = inner
        elif value != before.get(name):
            changes[name] = value
    return changes


def _fields(model: type[BaseModel]) -> dict[str, dg.Field]:
    return {
        name: dg.Field(
            _type(field.annotation), is_required=field.is_required(), description=field.description
        )
        for name, field in model.model_fields.items()
    }


def _type(kind: Any) -> Any:
    if kind is Any:
        return dg.Any
    origin, arguments = get_origin(kind), get_args(kind)
    if origin in (Union, UnionType):
        others = [argument for argument in arguments if argument is not NoneType]
        return dg.Noneable(_type(others[0])) if len(others) == 1 else dg.Any
    if origin is Literal:
        return type(arguments[0])
    if origin is tuple:
        return dg.Array(_type(arguments[0]))
    if origin is dict:
        return dg.Map(str, _type(arguments[1]))
    if origin is not None:
        return _type(arguments[0])
    if issubclass(kind, BaseModel):
        return dg.Shape(_fields(kind))
    return kind if kind in (bool, int, float) else str
