"""The lake, with its settings as typed config in the Launchpad, and the live sources."""

from collections.abc import Iterator
from types import NoneType, UnionType
from typing import Any, Literal, Union, get_args, get_origin

import dagster as dg
from pydantic import BaseModel

from tweetstock_dagster.lake.store import Lake
from tweetstock_dagster.orchestration.instance import showing_life
from tweetstock_dagster.sources import live


class LiveSource(dg.ConfigurableResource[Any]):
    """A live source, off until its section of the settings names something to fetch.

    Its token is read from the environment and is no part of the config, which Dagster stores.
    """

    name: str

    def poll(self, lake: Lake) -> live.Summary | None:
        is_on = self.name in live.configured(lake.settings)
        return live.SOURCES[self.name](lake) if is_on else None


def lake_resource(lake: Lake) -> dg.ResourceDefinition:
    """Defaults are the lake's settings. A value changed in the Launchpad holds for that run."""

    def for_run(context: dg.InitResourceContext) -> Iterator[Lake]:
        with showing_life(lake, context.run.run_id if context.run else "none"):
            yield lake.override(context.resource_config)

    return dg.ResourceDefinition(
        for_run,
        config_schema=_fields(type(lake.settings), lake.settings.model_dump(mode="json")),
        description=f"The lake in {lake.root}.",
    )


def _fields(model: type[BaseModel], values: dict[str, Any] | None = None) -> dict[str, dg.Field]:
    fields = {}
    for name, field in model.model_fields.items():
        kind: Any = field.annotation
        if isinstance(kind, type) and issubclass(kind, BaseModel):
            config = dg.Field(_fields(kind, values and values[name]), description=kind.__doc__)
        elif values is None:
            config = dg.Field(
                _type(kind), is_required=field.is_required(), description=field.description
            )
        else:
            config = dg.Field(
                _type(kind), default_value=values[name], description=field.description
            )
        fields[name] = config
    return fields


def _type(kind: Any) -> Any:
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
