"""Watches the run loop, and records in a Dagster run what it does to each partition."""

from collections.abc import Callable, Collection, Iterator
from contextlib import contextmanager
from functools import cached_property

import dagster as dg

from tweetstock_dagster.engine.commit import Commit
from tweetstock_dagster.engine.planner import Planner
from tweetstock_dagster.engine.progress import Progress, Say, label
from tweetstock_dagster.engine.stage import Scope, Stage
from tweetstock_dagster.errors import UserError
from tweetstock_dagster.lake.store import Lake
from tweetstock_dagster.lake.warehouse import publish
from tweetstock_dagster.orchestration import internals, metadata, mirror
from tweetstock_dagster.orchestration.events import Materializations
from tweetstock_dagster.orchestration.internals import RunStep
from tweetstock_dagster.orchestration.partitions import Partitions, register_tickers


class Recorder(Progress):
    """`begin` gives the run's step, and is called only once there is something to record.

    `target` is the stage whose partitions Dagster planned itself, when it launched an asset run.
    Only then are the stored `events` kept, for the step to yield.
    """

    def __init__(
        self,
        lake: Lake,
        instance: dg.DagsterInstance,
        say: Say,
        begin: Callable[[], RunStep],
        target: str | None = None,
    ) -> None:
        super().__init__(say)
        self.step: RunStep | None = None
        self.events: list[dg.EventLogEntry] = []
        self._lake, self._instance, self._begin, self._target = lake, instance, begin, target

    @cached_property
    def _planner(self) -> Planner:
        planner = Planner(self._lake)
        register_tickers(self._instance, planner.tickers)
        return planner

    def started(self, stage: Stage, scope: Scope) -> None:
        self.step = step = self.step or self._begin()
        super().started(stage, scope)
        if stage.slow:
            publish(self._lake)  # Analysts need not wait for it to see what is done.
        if stage.name != self._target:
            keys = Partitions(self._planner).keys(stage, scope)
            planned = [step.planned(asset, key) for asset in stage.assets for key in keys]
            internals.store(self._instance, planned)

    def committed(self, stage: Stage, commit: Commit) -> None:
        super().committed(stage, commit)
        self.step = step = self.step or self._begin()
        build = Materializations(self._planner, stage, commit.stamps)
        keys = Partitions(self._planner).keys(stage, commit.piece)
        events = []
        for asset in stage.assets:
            shown = metadata.of_commit(self._lake, Partitions(self._planner), stage, asset, commit)
            events += [step.materialized(build.of(asset, k, metadata=shown[k])) for k in keys]
        if stage.dated:
            self._instance.handle_new_event(step.line(f"{label(stage, commit.piece)}: committed"))
        with self._lake.lock(mirror.LOCK):
            internals.store(self._instance, events)
        if self._target:
            self.events += events

    @contextmanager
    def watching(self) -> Iterator[None]:
        """However the block ends, the warehouse and the UI then show the lake as it is."""
        settled: Collection[str] | None = None
        try:
            yield
            if self._target:
                settled = [self._target]  # The run's later steps are still to come.
        finally:
            publish(self._lake)
            view = mirror.Mirror(self._lake.root, self._instance, self.step or RunStep(), settled)
            self.events += view.update()


@contextmanager
def recording(
    context: dg.OpExecutionContext, lake: Lake, target: str | None = None
) -> Iterator[Recorder]:
    """For a step that Dagster executes."""
    step = RunStep(context.run.run_id, context.run.job_name, context.op.name)
    recorder = Recorder(lake, context.instance, context.log.info, lambda: step, target)
    recorder.step = step
    with recorder.watching():
        yield recorder


@contextmanager
def plain_failures() -> Iterator[None]:
    """Shows a user's error as the step's failure, which a retry would not mend."""
    try:
        yield
    except UserError as error:
        raise dg.Failure(str(error), allow_retries=False) from error
