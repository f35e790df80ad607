"""Materialises what is out of date through Dagster, in this process and with no daemon."""

import os
from collections.abc import Collection, Iterator, Sequence
from contextlib import contextmanager
from dataclasses import dataclass
from itertools import groupby

import dagster as dg
from filelock import Timeout

from tweetstock_dagster.engine.orphans import drop_orphans, drop_removed
from tweetstock_dagster.engine.planner import Planner
from tweetstock_dagster.engine.request import Request
from tweetstock_dagster.engine.stage import Scope, Stage, Step
from tweetstock_dagster.errors import UserError
from tweetstock_dagster.lake.store import Lake
from tweetstock_dagster.lake.warehouse import publish
from tweetstock_dagster.orchestration.assets import stage_asset
from tweetstock_dagster.orchestration.instance import LOCK_TAG, fail_dead_runs, open_instance
from tweetstock_dagster.orchestration.partitions import Partitions, register_tickers
from tweetstock_dagster.orchestration.progress import Progress, Say

_QUIET = {"loggers": {"console": {"config": {"log_level": "CRITICAL"}}}}
# Logs one "planned" event for a run, not one for each partition, which halves a backfill's log.
# If such a run fails, the UI shows its partitions as missing, not as failed.
_ONE_PLANNED_EVENT = "DAGSTER_EMIT_PARTITION_SUBSET_IN_PLANNED_EVENTS"


def run(
    lake: Lake,
    until: Step | None = None,
    stages: Collection[str] = (),
    force: bool = False,
    request: Request | None = None,
    skip: Collection[str] = (),
    say: Say = lambda message: None,
) -> list[str]:
    """Brings the stages up to a step, and the named ones, up to date. Returns those that ran."""
    planner, progress = Planner(lake), Progress(say)
    selection = planner.catalog.select(until, stages, skip)
    forced = {planner.catalog.maker(name).name for name in stages if force}
    drop_removed(planner)
    with open_instance(lake) as instance:
        fail_dead_runs(lake, instance)
        tickers = register_tickers(instance, planner.tickers)
        runner = _Runner(
            planner, Partitions(planner), instance, tickers, request or Request(), progress
        )
        try:
            for kind, group in groupby(selection, _kind):
                with _turn(lake, kind, say):
                    runner.update(list(group), kind, forced)
        finally:
            publish(lake)
    if progress.errors:
        raise UserError("\n".join(progress.errors.values()))
    return list(dict.fromkeys([*progress.stages, *progress.emptied]))


@dataclass(frozen=True)
class _Runner:
    planner: Planner
    partitions: Partitions
    instance: dg.DagsterInstance
    tickers: Sequence[str]
    request: Request
    progress: Progress

    def update(self, group: list[Stage], lock: str, forced: set[str]) -> None:
        """Plans each stage when its turn comes, so that unchanged inputs cause no work."""
        for stage in group:
            if drop_orphans(self.planner, stage):
                self.progress.removed(stage)
        for position, stage in enumerate(group):
            # A follower's failure ends the run, perhaps before this stage had its turn.
            while not self._is_blocked(stage):
                force = stage.name in forced and stage.name not in self.progress.stages
                known_errors = len(self.progress.errors)
                try:
                    for scope in self.planner.work(stage, self.request, force):
                        stages = self._with_followers(stage, scope, group[position + 1 :])
                        self._launch(stages, scope, lock)
                    break
                except dg.Failure:
                    if len(self.progress.errors) == known_errors:
                        raise

    def _is_blocked(self, stage: Stage) -> bool:
        """Whether it has failed, or reads something that has."""
        errors, parents = self.progress.errors, self.planner.catalog.parents(stage)
        if stage.despite_failures or not errors:
            return stage.name in errors
        return stage.name in errors or any(map(self._is_blocked, parents))

    def _with_followers(self, first: Stage, scope: Scope, later: list[Stage]) -> list[Stage]:
        """Adds the stages that need the same scope, because each run has a fixed cost."""
        chosen = [first]
        for stage in later:
            parents = self.planner.catalog.parents(stage)
            left_out = (parent for parent in parents if parent in later and parent not in chosen)
            if self._is_blocked(stage) or any(
                self.planner.work(parent, self.request) for parent in left_out
            ):
                continue
            follows = not self.request.first and any(parent in chosen for parent in parents)
            if follows or scope in self.planner.work(stage, self.request):
                chosen.append(stage)
        return chosen

    def _launch(self, stages: list[Stage], scope: Scope, lock: str) -> None:
        if stages[0].slow:
            # Analysts need not wait for it to see what is done.
            publish(self.planner.lake)
        assets = [stage_asset(self.planner, self.partitions, s, self.progress) for s in stages]
        job = dg.define_asset_job(f"run_{stages[0].name}", selection=assets)
        definitions = dg.Definitions(assets, jobs=[job], resources={"lake": self.planner.lake})
        os.environ[_ONE_PLANNED_EVENT] = str(stages[0].partitioning == "ticker_date")
        for tags in self.partitions.ranges(stages[0], scope, self.tickers):
            try:
                definitions.resolve_job_def(job.name).execute_in_process(
                    _QUIET, self.instance, tags={**tags, LOCK_TAG: lock}
                )
            except dg.DagsterExecutionInterruptedError:
                raise KeyboardInterrupt from None


def _kind(stage: Stage) -> str:
    """Neighbours of one kind can share a run."""
    return stage.name if stage.slow else f"{stage.step}-{stage.partitioning}"


@contextmanager
def _turn(lake: Lake, name: str, say: Say) -> Iterator[None]:
    """One process at a time works on a kind of stage, so the second finds the work done."""
    try:
        held = lake.lock(name).acquire(timeout=1)
    except Timeout:
        say(f"Waiting for another run ({name}).")
        held = lake.lock(name).acquire()
    with held:
        yield
