"""Makes what Dagster shows agree with the planner, after whatever happened to either."""

from collections import defaultdict
from collections.abc import Collection, Iterator
from pathlib import Path

import dagster as dg
import polars as pl

from tweetstock_dagster.engine.quality import checks, results
from tweetstock_dagster.engine.stage import Stage
from tweetstock_dagster.engine.survey import Survey
from tweetstock_dagster.errors import Damaged
from tweetstock_dagster.lake.store import Lake
from tweetstock_dagster.orchestration import internals
from tweetstock_dagster.orchestration.events import Materializations
from tweetstock_dagster.orchestration.internals import RunStep, Shown
from tweetstock_dagster.orchestration.partitions import Partitions, register_tickers

# Held from looking at the lake to storing the events, so that an older view never comes last.
LOCK = "mirror"
_CURRENT = "Up to date. Nothing had to be computed."
_BEHIND = "Out of date: its inputs, settings or code have changed. Nothing was computed."
_NO_RUN = RunStep()


def check_specs(stage: Stage) -> Iterator[dg.AssetCheckSpec]:
    for table in stage.tables:
        for rule in (*checks.declared(table), *map(checks.rule_of_test, stage.tests)):
            yield dg.AssetCheckSpec(
                rule.name, asset=table.name, description=rule.description, blocking=rule.blocking
            )


class Mirror:
    """It goes by the lake's saved settings, as `status` does.

    What an unfinished run has planned is left to that run. A `step` that is ending answers for what
    its run planned of the `settled` stages, or by default of all.
    """

    def __init__(
        self,
        root: Path,
        instance: dg.DagsterInstance,
        step: RunStep = _NO_RUN,
        settled: Collection[str] | None = None,
    ) -> None:
        self._planner = Survey(Lake.open(root))
        self._instance, self._step = instance, step
        self._stages = self._planner.catalog.stages.values()
        self._settled = self._planner.catalog.stages if settled is None else settled
        self._runs: dict[str, dg.DagsterRun | None] = {}

    def update(self) -> list[dg.EventLogEntry]:
        """Stores the events that are lacking, and returns them, but for those stored alike."""
        planner, instance = self._planner, self._instance
        with planner.lake.lock(LOCK):
            register_tickers(instance, planner.tickers, keep_typed=True)
            partitioned = {a: s.partitioning != "none" for s in self._stages for a in s.assets}
            shown = internals.read_shown(instance, partitioned)
            events = [event for stage in self._stages for event in self._of_stage(stage, shown)]
            if events:
                internals.store(instance, events)
                shown = internals.read_shown(instance, dict.fromkeys(partitioned, False))
            outcomes = list(self._of_checks(shown))
            internals.store(instance, outcomes)
        return [*events, *outcomes]

    def _of_stage(self, stage: Stage, shown: dict[str, Shown]) -> Iterator[dg.EventLogEntry]:
        build = Materializations(self._planner, stage, self._planner.made(stage))
        for asset in stage.assets:
            metadata = None if stage.partitioning != "none" else _metadata(shown[asset])
            for (own, current), partitions in self._due(stage, build, shown[asset]).items():
                step = self._step if own and current else _NO_RUN
                many = not own and len(partitions) > internals.MANY
                for partition in partitions[-1:] if many else partitions:
                    materialization = build.of(
                        asset,
                        partition,
                        current=current,
                        description=_CURRENT if current else _BEHIND,
                        metadata=metadata,
                    )
                    event = step.materialized(materialization)
                    if many:
                        others = [build.variant(key, current=current) for key in partitions[:-1]]
                        internals.store_alike(self._instance, event, others)
                    yield event
                    if own and not current:
                        yield self._step.planned(asset, partition)

    def _due(
        self, stage: Stage, build: Materializations, shown: Shown
    ) -> dict[tuple[bool, bool], list[str | None]]:
        """The partitions that lack an event, by whether they are this run's, and are up to date."""
        partitions, is_made = Partitions(self._planner), len(self._planner.made(stage)) > 0
        key = partitions.key_of(stage, pl.col("key"), pl.col("day"))
        behind = set(self._planner.out_of_date[stage.name].select(key).to_series().unique())
        found = defaultdict(list)
        for partition in partitions.keys(stage):
            attempt, current = shown.attempts.get(partition), partition not in behind
            own = attempt == self._step.run_id and stage.name in self._settled
            run = self._run(attempt)
            if run and not own and not run.is_finished:
                continue
            differs = shown.states.get(partition) != build.state(partition, current)
            if current:
                due = differs or attempt is not None
                if not is_made and not attempt and partition not in shown.states:
                    due = False  # Nothing has run yet.
            elif stage.step is None and is_made:
                due = differs  # The report is judged by its data version, even when it is old.
            else:
                # A missing or a failed partition shows as that, until it is materialised.
                due = differs and partition in shown.states and not (run and run.is_failure)
            if due:
                found[own, current].append(partition)
        return found

    def _of_checks(self, shown: dict[str, Shown]) -> Iterator[dg.EventLogEntry]:
        """Each check's outcome over its whole table, whichever part of that was made last."""
        lake = self._planner.lake
        specs = [(stage, spec) for stage in self._stages for spec in check_specs(stage)]
        executions = internals.read_checks(self._instance, [spec.key for _, spec in specs])
        try:
            failures = results.failing(lake).select("table_name", "check_name", "detail")
        except Damaged:
            return  # That table shows as out of date, and checks follow once it is made again.
        problems = {(table, check): detail for table, check, detail in failures.iter_rows()}
        failed_tables = set(failures["table_name"])
        for stage, spec in specs:
            table = spec.asset_key.to_user_string()
            problem, latest = problems.get((table, spec.name)), shown[table].latest
            run_id, outcome = executions.get(spec.key, (None, None))
            if outcome:
                if outcome.description == problem and _is_of(outcome, run_id, latest):
                    continue
            elif run := self._run(run_id):
                own = run_id == self._step.run_id and stage.name in self._settled
                if not (own or run.is_finished):
                    continue
            if outcome or latest or table in failed_tables:
                yield self._step.checked(spec, problem, latest)

    def _run(self, run_id: str | None) -> dg.DagsterRun | None:
        if run_id and run_id not in self._runs:
            self._runs[run_id] = self._instance.get_run_by_id(run_id)
        return self._runs[run_id] if run_id else None


def _metadata(shown: Shown) -> dict[str, dg.MetadataValue] | None:
    """The row count and the preview, which hold until the rows are made again."""
    last = shown.latest.asset_materialization if shown.latest else None
    return dict(last.metadata) if last else None


def _is_of(
    outcome: dg.AssetCheckEvaluation, run_id: str | None, latest: dg.EventLogRecord | None
) -> bool:
    if latest is None or latest.run_id == run_id:
        return True
    target = outcome.target_materialization_data
    return target is not None and target.storage_id == latest.storage_id
