"""Each stage as Dagster assets, with its contracts' checks."""

import os
from collections.abc import Iterator
from dataclasses import replace

import dagster as dg

from tweetstock_dagster.engine.execute import build
from tweetstock_dagster.engine.planner import Planner
from tweetstock_dagster.engine.request import Request, parse_request
from tweetstock_dagster.engine.stage import Stage
from tweetstock_dagster.explorer import ADDRESS_VARIABLE
from tweetstock_dagster.orchestration import internals, metadata
from tweetstock_dagster.orchestration.events import code_version
from tweetstock_dagster.orchestration.mirror import check_specs
from tweetstock_dagster.orchestration.partitions import Partitions
from tweetstock_dagster.orchestration.recorder import Recorder, plain_failures

TRAINING_POOL = "training"
_Event = dg.MaterializeResult[None] | dg.Output[None] | dg.DagsterEvent


def stage_asset(planner: Planner, stage: Stage) -> dg.AssetsDefinition:
    """Materialising it recomputes the chosen partitions, after any input that is out of date."""
    partitions = Partitions(planner)

    @dg.multi_asset(
        name=f"make_{stage.name}",
        specs=list(asset_specs(planner, stage)),
        check_specs=list(check_specs(stage)),
        backfill_policy=dg.BackfillPolicy.single_run() if stage.partitioning != "none" else None,
        required_resource_keys={"lake"},
        pool=TRAINING_POOL if stage.slow else None,
        # A stage's tables are made together, but any one of them can be selected.
        can_subset=len(stage.assets) > 1,
    )
    def compute(context: dg.AssetExecutionContext) -> Iterator[_Event]:
        internals.take_over_events(context)
        lake, request = context.resources.lake, Request()
        with plain_failures():
            if stage.partitioning != "none" and (
                context.has_partition_key or context.has_partition_key_range
            ):
                scope = partitions.scope(stage, context.partition_keys)
                tickers = scope.keys if stage.key_column == "ticker" else ()
                models = scope.keys if stage.key_column == "model" else ()
                # A ticker that was added in the UI is tracked from now on, or refused.
                lake, request = parse_request(lake, tickers, models)
                if stage.dated:
                    request = replace(request, first=scope.first, last=scope.last)
            with Recorder.of(context.op_execution_context, lake, stage.name) as recorder:
                force = bool(context.selected_asset_keys)
                build(lake, stages=[stage.name], force=force, request=request, progress=recorder)
        yield from _outputs(context, recorder.events)

    return compute


def stage_checks(stage: Stage) -> dg.AssetsDefinition:
    """The checks of a stage that only a job makes. Executing them shows their stored outcomes."""

    @dg.multi_asset_check(
        name=f"check_{stage.name}", specs=list(check_specs(stage)), required_resource_keys={"lake"}
    )
    def show(context: dg.AssetCheckExecutionContext) -> Iterator[_Event]:
        step = context.op_execution_context
        with plain_failures(), Recorder.of(step, context.resources.lake, stage.name) as recorder:
            pass
        yield from _outputs(context, recorder.events)

    return show


def asset_specs(planner: Planner, stage: Stage) -> Iterator[dg.AssetSpec]:
    partitions = Partitions(planner)
    mappings = {
        asset: partitions.mapping(stage, parent)
        for parent in planner.catalog.parents(stage)
        for asset in parent.assets
    }
    deps = [dg.AssetDep(n, partition_mapping=mappings.get(n)) for n in dict.fromkeys(stage.deps)]
    contracts = {table.name: table for table in stage.tables}
    explorer = os.environ.get(ADDRESS_VARIABLE)
    link = {"explorer": dg.MetadataValue.url(explorer)} if explorer else {}
    for asset in stage.assets:
        table = contracts.get(asset)
        yield dg.AssetSpec(
            asset,
            deps=deps,
            description=table.description if table else stage.description,
            group_name=stage.group,
            partitions_def=partitions.of(stage),
            code_version=code_version(planner, stage) if stage.step else None,
            metadata=link | (metadata.of_contract(table) if table else {}),
            kinds={"duckdb" if table.inferred else "polars", "deltalake"} if table else None,
            skippable=bool(stage.step) and len(stage.assets) > 1,
        )


def _outputs(
    context: dg.AssetExecutionContext | dg.AssetCheckExecutionContext,
    stored: list[dg.EventLogEntry],
) -> Iterator[_Event]:
    """The stored events, for a caller in this process, and the outputs that later steps await."""
    step = context.op_execution_context
    yield from (event.get_dagster_event() for event in stored)
    for key in step.selected_asset_keys:
        yield dg.MaterializeResult(asset_key=key)
    for name, spec in step.assets_def.check_specs_by_output_name.items():
        if spec.key in step.selected_asset_check_keys:
            yield dg.Output(None, name)
