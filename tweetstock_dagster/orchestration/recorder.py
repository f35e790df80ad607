"""Watches the run loop, and records in a Dagster run what it does to each partition."""

import gc
from collections.abc import Iterator
from contextlib import contextmanager
from typing import Self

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
from tweetstock_dagster.orchestration.internals import RunStep, Variant
from tweetstock_dagster.orchestration.partitions import Partitions, register_tickers


class Recorder(Progress):
    """However its `with` block ends, the warehouse and the UI then show the lake as it is.

    `target` is the stage whose partitions Dagster planned itself, when it launched an asset run.
    Only then are the stored `events` kept, for the step to yield. The assets are the lake's own
    tables, so an experiment's work shows in the run's log alone.
    """

    def __init__(
        self,
        lake: Lake,
        instance: dg.DagsterInstance,
        step: RunStep,
        say: Say,
        target: str | None = None,
    ) -> None:
        super().__init__(say)
        self.events: list[dg.EventLogEntry] = []
        self._lake, self._instance, self._step, self._target = lake, instance, step, target
        self._planner = Planner(lake)
        self._partitions = Partitions(self._planner)

    @classmethod
    def of(cls, context: dg.OpExecutionContext, lake: Lake, target: str | None = None) -> Self:
        """For a step that Dagster executes."""
        step = RunStep(context.run.run_id, context.run.job_name, context.op.name)
        return cls(lake, context.instance, step, context.log.info, target)

    def __enter__(self) -> Self:
        if not self._lake.experiment:
            register_tickers(self._instance, self._planner.tickers)
        return self

    def __exit__(self, failure: type[BaseException] | None, *details: object) -> None:
        # After an asset's step has succeeded, the run's later steps are still to come.
        settled = [self._target] if self._target and not failure else None
        publish(self._lake)
        self._keep(mirror.Mirror(self._lake.root, self._instance, self._step, settled).update())

    def started(self, stage: Stage, scope: Scope) -> None:
        super().started(stage, scope)
        if stage.slow:
            publish(self._lake)  # Analysts need not wait for it to see what is done.
        if stage.name != self._target and not self._lake.experiment:
            keys = self._partitions.keys(stage, scope)
            alike, listed = self._divide(keys)
            others = [Variant(str(key)) for key in alike]
            planned = [self._step.planned(asset, key) for asset in stage.assets for key in listed]
            self._store([(event, others) for event in planned])

    def committed(self, stage: Stage, commit: Commit) -> None:
        super().committed(stage, commit)
        if self._lake.experiment:
            return
        build, events = Materializations(self._planner, stage, commit.stamps), []
        for asset in stage.assets:
            shown = metadata.of_commit(self._lake, self._partitions, stage, asset, commit)
            alike, listed = self._divide(list(shown))
            others = [build.variant(key, rows_written=shown[key]["rows_written"]) for key in alike]
            for key in listed:
                event = self._step.materialized(build.of(asset, key, metadata=shown[key]))
                events.append((event, others))
        self._store(events)
        self._keep([event for event, _ in events])
        if stage.dated:
            line = self._step.line(f"{label(stage, commit.piece)}: committed")
            self._instance.handle_new_event(line)

    def _divide(self, keys: list[str | None]) -> tuple[list[str | None], list[str | None]]:
        """Of many partitions, all but the last are stored alike.

        Dagster's backfills read the logs of the asset runs that they launch, so those list all.
        """
        if len(keys) > internals.MANY and not self._target:
            return keys[:-1], keys[-1:]
        return [], keys

    def _store(self, events: list[tuple[dg.EventLogEntry, list[Variant]]]) -> None:
        with self._lake.lock(mirror.LOCK):
            for event, others in events:
                if others:
                    internals.store_alike(self._instance, event, others)
            internals.store(self._instance, [event for event, _ in events])
        # Dagster catches an error for each asset that it already knows. Its traceback is a cycle
        # that holds our callers' frames, and with them the rows of every piece.
        gc.collect(1)

    def _keep(self, events: list[dg.EventLogEntry]) -> None:
        if self._target:
            self.events += events


@contextmanager
def plain_failures() -> Iterator[None]:
    """Shows a user's error as the step's failure, which a retry would not mend."""
    try:
        yield
    except UserError as error:
        raise dg.Failure(str(error), allow_retries=False) from error
