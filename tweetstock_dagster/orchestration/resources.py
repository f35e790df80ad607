"""The lake, with its settings as typed config in the Launchpad, and the live sources."""

from collections.abc import Iterator
from pathlib import Path
from types import NoneType, UnionType
from typing import Any, Literal, Union, get_args, get_origin

import dagster as dg
from pydantic import BaseModel

from tweetstock_dagster.experiments import changes, shelf
from tweetstock_dagster.lake.store import Lake
from tweetstock_dagster.orchestration.instance import showing_life
from tweetstock_dagster.orchestration.recorder import plain_failures
from tweetstock_dagster.settings import Settings
from tweetstock_dagster.settings.base import RUNNING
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
    """The lake with its saved settings. A run with others from the Launchpad is an experiment.

    The config has no defaults, or an open tab would keep and send the settings of its day.
    """

    def for_run(context: dg.InitResourceContext) -> Iterator[Lake]:
        with plain_failures():
            saved = Lake.open(root)
            lake = _as_configured(saved, dict(context.resource_config or {}))
        if lake.experiment and context.log:
            changed = changes.in_words(changes.between(saved.settings, lake.settings))
            context.log.info(
                f"This run is the experiment {lake.experiment} ({changed or 'no changes'}), "
                "and leaves the lake's own results as they are. See `tweetstock compare`."
            )
        with showing_life(lake, context.run.run_id if context.run else "none"):
            yield lake

    experiment = dg.Field(
        str,
        is_required=False,
        description="The experiment to run. Changed settings with no name get one of their own.",
    )
    return dg.ResourceDefinition(
        for_run,
        config_schema={"experiment": experiment, **_fields(Settings)},
        description=f"The lake in {root}.",
    )


def _as_configured(lake: Lake, config: dict[str, Any]) -> Lake:
    name = config.pop("experiment", None)
    running = {section: config.pop(section) for section in RUNNING & config.keys()}
    if name or changes.between(lake.settings, lake.settings.override(config)):
        lake = shelf.start(lake, name, config)
    return lake.override(running)


def config_of(lake: Lake) -> dict[str, Any]:
    """The resource's config that gives this lake again."""
    saved, present = (each.settings for each in (Lake.open(lake.results), lake))
    config = changes.nested(saved.model_dump(mode="json"), present.model_dump(mode="json"))
    return {"experiment": lake.experiment, **config} if lake.experiment else config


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
