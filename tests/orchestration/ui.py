"""The Dagster UI without a browser: its GraphQL queries, and what its buttons launch."""

from dataclasses import dataclass

import dagster as dg
from dagster._core.remote_origin import InProcessCodeLocationOrigin
from dagster._core.types.loadable_target_origin import LoadableTargetOrigin
from dagster._core.workspace.context import WorkspaceProcessContext
from dagster._core.workspace.load_target import InProcessWorkspaceLoadTarget
from dagster_graphql.test.utils import execute_dagster_graphql

from tweetstock_dagster.engine.planner import Planner
from tweetstock_dagster.engine.quality.results import failing
from tweetstock_dagster.lake.store import Lake
from tweetstock_dagster.orchestration.automation import landing_sensor
from tweetstock_dagster.orchestration.code_location import build_definitions

RANGE_START, RANGE_END = (f"dagster/asset_partition_range_{end}" for end in ("start", "end"))
_ASSETS = """query ($keys: [AssetKeyInput!]!) {
  assetNodes(assetKeys: $keys) {
    assetKey { path }
    isPartitioned
    staleStatus
    partitionStats { numFailed numMaterializing }
    assetChecksOrError { ... on AssetChecks {
      checks { name executionForLatestMaterialization { status } }
    } }
  }
  assetsLatestInfo(assetKeys: $keys) {
    assetKey { path }
    latestRun { id status endTime }
    latestMaterialization { runId timestamp }
  }
}"""
_PARTITIONS = """query ($keys: [AssetKeyInput!]!) {
  assetNodes(assetKeys: $keys) { assetKey { path } partitionKeys staleStatusByPartition }
}"""


def definitions():
    """Of the lake that `$TWEETSTOCK_LAKE` names, as it is now."""
    return build_definitions(Lake.open())


@dataclass
class Asset:
    """`partitions` has FRESH, STALE, MISSING or FAILED for each key, or for None."""

    partitions: dict
    checks: dict

    def having(self, *statuses):
        return {key for key, status in self.partitions.items() if status in statuses}


@dataclass
class UI:
    instance: dg.DagsterInstance

    def launch(self, job, config=None, **options):
        job = definitions().resolve_job_def(job)
        return job.execute_in_process(config, self.instance, raise_on_error=False, **options)

    def materialize(self, *assets, first=None, last=None):
        tags = {RANGE_START: first, RANGE_END: last or first} if first else {}
        return self.launch("__ASSET_JOB", asset_selection=list(map(dg.AssetKey, assets)), tags=tags)

    def tick(self):
        return landing_sensor(Lake.open())(dg.build_sensor_context(self.instance))

    def look(self, *names):
        """The assets by name, as a newly loaded page shows them."""
        target = LoadableTargetOrigin(python_file=__file__, attribute="definitions")
        workspace = InProcessWorkspaceLoadTarget(InProcessCodeLocationOrigin(target))
        with WorkspaceProcessContext(self.instance, workspace) as process:

            def ask(query, assets):
                keys = {"keys": [{"path": [name]} for name in assets]}
                found = execute_dagster_graphql(process.create_request_context(), query, keys).data
                return [{n["assetKey"]["path"][0]: n for n in nodes} for nodes in found.values()]

            nodes, infos = ask(_ASSETS, names)
            partitioned = [name for name in names if nodes[name]["isPartitioned"]]
            (parts,) = ask(_PARTITIONS, partitioned) if partitioned else [{}]
            graph = process.create_request_context().asset_graph
            return {
                name: Asset(
                    self._partitions(nodes[name], parts[name], graph.get(dg.AssetKey(name)))
                    if name in parts
                    else {None: "FAILED" if _failed(infos[name]) else nodes[name]["staleStatus"]},
                    {
                        check["name"]: (check["executionForLatestMaterialization"] or {}).get(
                            "status"
                        )
                        for check in nodes[name]["assetChecksOrError"]["checks"]
                    },
                )
                for name in names
            }

    def _partitions(self, node, part, asset):
        keys = part["partitionKeys"]
        bar = self.instance.get_status_by_partition(asset.key, keys, asset.partitions_def) or {}
        failed = [key for key in keys if bar.get(key) and bar[key].value == "FAILED"]
        assert node["partitionStats"] == {"numFailed": len(failed), "numMaterializing": 0}
        found = dict(zip(keys, part["staleStatusByPartition"], strict=True))
        return found | dict.fromkeys(failed, "FAILED")

    def assert_agrees_with_status(self, until="features"):
        lake = Lake.open()
        planner, failures = Planner(lake), failing(lake)
        backlog, stages = planner.backlog(), planner.catalog.select(until)
        shown = self.look(*(asset for stage in stages for asset in stage.assets))
        for stage in stages:
            stale = {_key(stage, *cell) for cell in planner.stale(stage)["key", "day"].rows()}
            for name in stage.assets:
                flagged = shown[name].having("STALE", "MISSING", "FAILED")
                if backlog.get(stage.name, "").startswith("waits"):
                    assert stale <= flagged, name
                    assert flagged or stage.partitioning != "none", name
                elif planner.orphans(stage).is_empty():
                    assert flagged == stale, (name, shown[name].partitions)
                red = {check for check, status in shown[name].checks.items() if status == "FAILED"}
                assert red == set(failures.filter(table_name=name)["check_name"]), name
                if not flagged:
                    assert set(shown[name].checks.values()) <= {"SUCCEEDED", "FAILED"}, name
        return shown


def _key(stage, key, day):
    month = f"{day:%Y-%m}-01" if stage.dated else ""
    return "|".join(filter(None, (month, key))) or None


def _failed(info):
    """The page's own rule for an unpartitioned asset."""
    run, made = info["latestRun"], info["latestMaterialization"]
    if not run or run["status"] != "FAILURE":
        return False
    return not made or (
        made["runId"] != run["id"] and int(made["timestamp"]) <= 1e3 * run["endTime"]
    )
