"""Each stage as a Dagster asset, with its contract's checks."""

from collections.abc import Iterator

import dagster as dg

from tweetstock_dagster.engine import stamps
from tweetstock_dagster.engine.execute import CheckFailed, Outcome, materialize
from tweetstock_dagster.engine.planner import Planner
from tweetstock_dagster.engine.quality.checks import declared, rule_of_test
from tweetstock_dagster.engine.request import parse_request
from tweetstock_dagster.engine.stage import Scope, Stage
from tweetstock_dagster.errors import UserError
from tweetstock_dagster.lake.store import Lake
from tweetstock_dagster.lake.warehouse import publish
from tweetstock_dagster.orchestration import metadata
from tweetstock_dagster.orchestration.partitions import Partitions
from tweetstock_dagster.orchestration.progress import Progress

TRAINING_POOL = "training"


def stage_asset(
    planner: Planner, partitions: Partitions, stage: Stage, progress: Progress | None = None
) -> dg.AssetsDefinition:
    """With `progress`, it is part of a command, which publishes the warehouse itself."""
    checks = list(_check_specs(stage))

    @dg.multi_asset(
        name=f"make_{stage.name}",
        specs=list(_asset_specs(planner, partitions, stage)),
        check_specs=checks,
        backfill_policy=dg.BackfillPolicy.single_run() if stage.partitioning != "none" else None,
        required_resource_keys={"lake"},
        pool=TRAINING_POOL if stage.slow else None,
        # A stage's tables are made together, but any one of them can be selected.
        can_subset=len(stage.assets) > 1,
    )
    def compute(
        context: dg.AssetExecutionContext,
    ) -> Iterator[dg.MaterializeResult[None] | dg.AssetCheckResult]:
        lake: Lake = context.resources.lake
        selected = [spec for spec in checks if spec.key in context.selected_asset_check_keys]
        keys = context.partition_keys if stage.partitioning != "none" else []
        scope = partitions.scope(stage, keys) if keys else Scope()
        watcher = progress or Progress(context.log.info)
        try:
            if progress is None and stage.key_column == "ticker":
                # A ticker that was added in the UI is tracked from now on, or refused.
                lake, _ = parse_request(lake, scope.keys)
            watcher.start(stage, scope)
            outcome = materialize(planner if progress else Planner(lake), stage, scope)
            watcher.finish(stage, scope, outcome)
        except UserError as error:
            watcher.fail(stage, error)
            if isinstance(error, CheckFailed):
                yield from (r for r in _results(selected, error.outcome) if not r.passed)
            raise dg.Failure(str(error), allow_retries=False) from error
        finally:
            if progress is None:
                publish(lake)
        for parent, hole in outcome.filled:
            for key in partitions.keys(parent, hole):
                for asset in parent.assets:
                    context.log_event(dg.AssetMaterialization(asset, partition=key))
        version = dg.DataVersion(str(stamps.read(lake, stage)["content"].sum()))
        for asset in stage.assets:
            if dg.AssetKey(asset) in context.selected_asset_keys:
                yield dg.MaterializeResult(
                    asset_key=asset,
                    metadata=metadata.of_result(lake, stage, asset, outcome, len(keys)),
                    data_version=version,
                )
        yield from _results(selected, outcome)

    return compute


def _asset_specs(planner: Planner, partitions: Partitions, stage: Stage) -> Iterator[dg.AssetSpec]:
    reach = stage.reach(planner.lake)
    parents = {
        asset: parent for parent in planner.catalog.parents(stage) for asset in parent.assets
    }
    deps = [
        dg.AssetDep(
            name,
            partition_mapping=partitions.mapping(stage, parents[name], reach)
            if name in parents
            else None,
        )
        for name in dict.fromkeys(stage.deps)
    ]
    contracts = {table.name: table for table in stage.tables}
    for asset in stage.assets:
        table = contracts.get(asset)
        yield dg.AssetSpec(
            asset,
            deps=deps,
            description=table.description if table else stage.description,
            group_name=stage.group,
            partitions_def=partitions.of(stage),
            code_version=f"{planner.version(stage):010x}",
            metadata=metadata.of_contract(table) if table else None,
            kinds={"duckdb" if table.inferred else "polars", "deltalake"} if table else None,
            skippable=len(stage.assets) > 1,
        )


def _check_specs(stage: Stage) -> Iterator[dg.AssetCheckSpec]:
    for table in stage.tables:
        for rule in (*declared(table), *map(rule_of_test, stage.tests)):
            yield dg.AssetCheckSpec(
                rule.name, asset=table.name, description=rule.description, blocking=rule.blocking
            )


def _results(specs: list[dg.AssetCheckSpec], outcome: Outcome) -> Iterator[dg.AssetCheckResult]:
    for spec in specs:
        problem = outcome.problems.get((spec.asset_key.to_user_string(), spec.name))
        yield dg.AssetCheckResult(
            asset_key=spec.asset_key,
            check_name=spec.name,
            passed=problem is None,
            description=problem,
            severity=dg.AssetCheckSeverity.ERROR if spec.blocking else dg.AssetCheckSeverity.WARN,
        )
