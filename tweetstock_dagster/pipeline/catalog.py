"""Every stage of a lake, in the order in which they run."""

import importlib
import pkgutil
from collections.abc import Collection, Iterator
from dataclasses import replace
from functools import partial
from graphlib import CycleError, TopologicalSorter
from typing import get_args

from tweetstock_dagster.errors import UserError
from tweetstock_dagster.lake.sql_models import Query, load_queries
from tweetstock_dagster.lake.store import Lake
from tweetstock_dagster.lake.tables import contracts
from tweetstock_dagster.pipeline import stages as package
from tweetstock_dagster.pipeline.stage import Output, Scope, Stage, Step

STEPS: tuple[Step | None, ...] = (*get_args(Step), None)


class Catalog:
    """The built-in stages and the SQL models, each after the stages that it reads."""

    def __init__(self, lake: Lake) -> None:
        found: dict[str, Stage] = {}
        for stage in (*_built_in(lake), *_sql_stages(lake)):
            if found.setdefault(stage.name, stage) is not stage:
                raise UserError(
                    f"The SQL model {stage.name} has a built-in asset's name. Rename it."
                )
        if unknown := set(lake.settings.models.feature_tables) - {*found, *contracts()}:
            raise UserError(
                f"models.features names {min(unknown)}, which is no table or SQL model."
            )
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
        names, the step is the last.
        """
        wanted = {self.maker(name).name for name in stages}
        if until or not stages:
            steps = STEPS[: STEPS.index(until or "report") + 1]
            wanted |= {name for name, stage in self.stages.items() if stage.step in steps}
        for stage in reversed(self.stages.values()):
            if stage.name in wanted:
                wanted |= {parent.name for parent in self.parents(stage) if parent.step}
        waiting = [stage for name, stage in self.stages.items() if name in wanted - set(skip)]
        ordered: list[Stage] = []
        while waiting:
            ready = [s for s in waiting if not any(p in waiting for p in self.parents(s))]
            ordered.append(min(ready, key=partial(_priority, ordered[-1] if ordered else None)))
            waiting.remove(ordered[-1])
        return ordered

    def _parent_names(self, stage: Stage) -> list[str]:
        return list(dict.fromkeys(self._maker[dep] for dep in stage.deps if dep in self._maker))


def _priority(previous: Stage | None, stage: Stage) -> tuple[object, ...]:
    """Step by step, keeping stages with the same partitions together so they can share a run."""
    changes = previous is None or previous.partitioning != stage.partitioning
    return STEPS.index(stage.step or "models"), changes, stage.partitioning == "none", stage.name


def _built_in(lake: Lake) -> Iterator[Stage]:
    own_features = lake.settings.models.feature_tables
    for module in pkgutil.iter_modules(package.__path__, f"{package.__name__}."):
        for stage in importlib.import_module(module.name).STAGES:
            reads_features = "feature_panel" in stage.deps
            yield replace(stage, deps=(*stage.deps, *own_features)) if reads_features else stage


def _sql_stages(lake: Lake) -> Iterator[Stage]:
    queries = load_queries(lake.root)
    models = {query.name: query for query in queries if not query.is_test}
    tests: dict[str, list[Query]] = {name: [] for name in models}
    for test in (query for query in queries if query.is_test):
        tested = next((name for name in test.reads if name in models), None)
        if tested is None:
            raise UserError(f"{test.path} tests no model. Name one with {{{{ ref('model') }}}}.")
        tests[tested].append(test)
    for name, model in models.items():
        reads = (*model.reads, *(t for test in tests[name] for t in test.reads if t != name))
        yield Stage(
            name,
            "sql_models",
            "features",
            partial(_run_model, model, tests[name]),
            (model.contract,),
            deps=tuple(dict.fromkeys(reads)),
            inputs=partial(_sql_inputs, (model, *tests[name])),
            tests=tuple(test.name for test in tests[name]),
        )


def _sql_inputs(queries: tuple[Query, ...], lake: Lake) -> object:
    """The SQL, and the state of the tables that it reads and that no stage makes."""
    reads = {name for query in queries for name in query.reads}
    state: list[object] = [
        lake.version(t) for t in ("ingested_files", "rejected_rows") if t in reads
    ]
    if "quality_results" in reads:
        # Its version moves with every check, this model's own too.
        state += sorted(lake.read("quality_results").remove("passed")["detail"])
    return [query.sql for query in queries], state


def _run_model(model: Query, tests: list[Query], lake: Lake, scope: Scope) -> Output:
    from tweetstock_dagster.lake.duck import run_model

    frame, failures = run_model(lake, model, tests)
    return Output({model.name: frame}, failed_tests=failures)
