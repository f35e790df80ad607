"""Everything that Dagster knows about a lake."""

import dagster as dg

from tweetstock_dagster.engine.planner import Planner
from tweetstock_dagster.lake.registry import contracts
from tweetstock_dagster.lake.store import Lake
from tweetstock_dagster.orchestration import automation, metadata
from tweetstock_dagster.orchestration.assets import asset_specs, stage_asset, stage_checks
from tweetstock_dagster.orchestration.jobs import JOBS
from tweetstock_dagster.orchestration.resources import LiveSource, lake_resource
from tweetstock_dagster.sources import live


def build_definitions(lake: Lake) -> dg.Definitions:
    planner = Planner(lake)
    stages = planner.catalog.stages.values()
    # To Dagster these are external, so that "Materialize all" and "unsynced" leave them out.
    on_request = [stage for stage in stages if stage.step is None]
    made = {asset for stage in stages for asset in stage.assets}
    # `ingest` and the checks write these as they go.
    records = [
        dg.AssetSpec(
            name,
            description=table.description,
            group_name="records",
            metadata=metadata.of_contract(table),
        )
        for name, table in contracts().items()
        if name not in made
    ]
    return dg.Definitions(
        assets=[
            *records,
            *(spec for stage in on_request for spec in asset_specs(planner, stage)),
            *(stage_asset(planner, stage) for stage in stages if stage.step),
        ],
        asset_checks=[stage_checks(stage) for stage in on_request if stage.tables],
        jobs=JOBS,
        sensors=[automation.landing_sensor(lake)],
        schedules=automation.schedules(lake),
        resources={
            "lake": lake_resource(lake.root),
            **{name: LiveSource(name=name) for name in live.SOURCES},
        },
        # Steps use every core through Polars and DuckDB, and a new process costs seconds.
        executor=dg.in_process_executor,
    )
