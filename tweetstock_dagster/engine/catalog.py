"""Every stage of a lake, in the order in which they run."""

from collections.abc import Collection, Iterator
from dataclasses import replace
from graphlib import CycleError, TopologicalSorter
from typing import get_args

from tweetstock_dagster.engine.stage import Stage, Step
from tweetstock_dagster.errors import UserError
from tweetstock_dagster.lake.registry import contracts, stage_modules
from tweetstock_dagster.lake.store import Lake

STEPS: tuple[Step | None, ...] = (*get_args(Step), None)


class Catalog:
    """The built-in stages and the SQL models, each after the stages that it reads."""

    def __init__(self, lake: Lake) -> None:
        found: dict[str, Stage] = {}
        for stage in _guarded(_as_needed(list(_declared(lake)), lake.settings.models.names)):
            if found.setdefault(stage.name, stage) is not stage:
                raise UserError(
                    f"The SQL model {stage.name} has a built-in asset's name. Rename it."
                )
        models = lake.settings.models
        named = {"features": models.feature_tables, "custom_targets": models.target_tables}
        for setting, tables in named.items():
            if unknown := set(tables) - {*found, *contracts()}:
                raise UserError(
                    f"models.{setting} names {min(unknown)}, which is no table or SQL model."
                )
        self._optional = lake.settings.scorers.tables
        self._maker = {asset: stage.name for stage in found.values() for asset in stage.assets}
        graph = {name: self._parent_names(stage) for name, stage in found.items()}
        try:
            order = list(TopologicalSorter(graph).static_order())
        except CycleError as error:
            raise UserError(
                f"These tables read each other: {' -> '.join(error.args[1])}."
            ) from None
        self.stages: dict[str, Stage] = {}
        for name in order:
            # A stage can run no earlier than what it reads: an analyst's model may read forecasts.
            steps = (parent.step or "report" for parent in self.parents(found[name]))
            step = found[name].step and max((found[name].step, *steps), key=STEPS.index)
            self.stages[name] = replace(found[name], step=step)

    def parents(self, stage: Stage) -> list[Stage]:
        return [self.stages[name] for name in self._parent_names(stage)]

    def maker(self, asset: str) -> Stage:
        if asset not in self._maker:
            raise UserError(f"There is no asset {asset}. These exist: {', '.join(self._maker)}.")
        return self.stages[self._maker[asset]]

    def select(
        self, until: Step | None, stages: Collection[str] = (), skip: Collection[str] = ()
    ) -> list[Stage]:
        """The stages up to a step, and the named ones (or their tables) with all that they need.

        A stage that runs on request is included only when it is named. With neither a step nor
        names, the step is the last. No stage runs without its guard.
        """
        if until not in STEPS:
            raise UserError(f"There is no step {until}. Choose from {', '.join(get_args(Step))}.")
        wanted = {self.maker(name).name for name in stages}
        if until or not stages:
            steps = STEPS[: STEPS.index(until or "report") + 1]
            wanted |= {name for name, stage in self.stages.items() if stage.step in steps}
        for stage in reversed(self.stages.values()):
            if stage.name in wanted:
                wanted |= {parent.name for parent in self.parents(stage) if parent.step}
        wanted -= set(skip)
        for stage in [self.stages[name] for name in wanted]:
            if not stage.despite_failures:
                wanted |= {parent.name for parent in self.parents(stage) if parent.guards}
        waiting = [stage for name, stage in self.stages.items() if name in wanted]
        ordered: list[Stage] = []
        while waiting:
            ready = [s for s in waiting if not any(p in waiting for p in self.parents(s))]
            ordered.append(min(ready, key=_priority))
            waiting.remove(ordered[-1])
        return ordered

    def is_stopped_by(self, failed: Collection[str], stage: Stage) -> bool:
        """Whether the stage reads one of the failed stages, directly or through others."""
        if not failed or stage.despite_failures:
            return False
        optional = self._optional if stage.reads_own_scorers else ()
        parents = [parent for parent in self.parents(stage) if parent.name not in optional]
        return any(p.name in failed or self.is_stopped_by(failed, p) for p in parents)

    def _parent_names(self, stage: Stage) -> list[str]:
        return list(dict.fromkeys(self._maker[dep] for dep in stage.deps if dep in self._maker))


def _priority(stage: Stage) -> tuple[int, bool, bool, str]:
    """Step by step, and within a step the quick stages first and those that show failures last."""
    return STEPS.index(stage.step or "models"), stage.despite_failures, stage.slow, stage.name


def _guarded(stages: list[Stage]) -> Iterator[Stage]:
    for stage in stages:
        guards = (other.name for other in stages if other.guards and other.guards(stage))
        yield replace(stage, deps=(*stage.deps, *guards))


def _as_needed(stages: list[Stage], models: Collection[str]) -> list[Stage]:
    """What serves only unlisted models runs on request, unless a user's SQL model reads it."""
    idle = {s.name for s in stages if s.for_models and set(s.for_models).isdisjoint(models)}
    idle -= {dep for s in stages if s.step and s.key_column != "model" for dep in s.deps}
    return [
        replace(
            stage,
            step=None if stage.name in idle else stage.step,
            deps=tuple(dep for dep in stage.deps if dep not in idle),
        )
        for stage in stages
    ]


def _declared(lake: Lake) -> Iterator[Stage]:
    """A module declares its `STAGE`, or has a function that gives the lake's `stages`."""
    models = lake.settings.models
    for module in stage_modules():
        found = [module.STAGE] if hasattr(module, "STAGE") else []
        if hasattr(module, "stages"):
            found += module.stages(lake)
        for stage in found:
            own = lake.settings.scorers.tables if stage.reads_own_scorers else ()
            if stage.reads_own_features:
                own += (*models.feature_tables, *models.target_tables)
            yield replace(stage, deps=(*stage.deps, *own), module=module.__name__)
