"""All that leans on Dagster's internals, and the reason for the cap on its version.

Dagster's own way to record a range of partitions gives them all one data version, and opens three
connections for each. So the events are built here, and stored together.
"""

import json
import logging
import sys
import time
from collections import defaultdict
from collections.abc import Iterator, Mapping, Sequence
from contextlib import contextmanager, nullcontext
from copy import copy
from dataclasses import dataclass
from typing import Any, NamedTuple

import dagster as dg
from dagster._core.definitions import data_version as tags
from dagster._core.definitions.asset_checks.asset_check_evaluation import (
    AssetCheckEvaluationTargetMaterializationData,
)
from dagster._core.events import (
    ASSET_CHECK_EVENTS,
    AssetMaterializationPlannedData,
    StepMaterializationData,
)
from dagster._core.execution.plan.objects import StepFailureData, StepSuccessData
from dagster._core.instance.ref import InstanceRef
from dagster._core.instance.utils import RUNLESS_JOB_NAME, RUNLESS_RUN_ID
from dagster._core.remote_origin import (
    RegisteredCodeLocationOrigin,
    RemoteJobOrigin,
    RemoteRepositoryOrigin,
)
from dagster._core.storage.event_log.schema import AssetEventTagsTable, SqlEventLogStorageTable
from dagster._core.storage.tags import (
    EXTERNALLY_MANAGED_ASSETS_TAG,
    MULTIDIMENSIONAL_PARTITION_PREFIX,
)
from dagster._utils.error import serializable_error_info_from_exc_info

# The data version that Dagster assumes for an asset of which it has no record.
NO_VERSION = tags.DEFAULT_DATA_VERSION.value
STATE_TAG = "tweetstock/state"
# No event comes after this one, so Dagster never finds that a partitioned input has changed since.
_LAST_EVENT = str(2**31 - 2)
# More partitions than this get no previews, and their events are stored alike, so many at a time.
MANY, _AT_ONCE = 100, 5_000
_Type = dg.DagsterEventType


@dataclass(frozen=True)
class RunStep:
    """The step of a run to which events belong. By default they belong to no run."""

    run_id: str = RUNLESS_RUN_ID
    job_name: str = RUNLESS_JOB_NAME
    key: str | None = None

    def event(self, kind: _Type, data: Any = None, message: str = "") -> dg.EventLogEntry:
        event = dg.DagsterEvent(
            kind.value, self.job_name, event_specific_data=data, message=message, step_key=self.key
        )
        return self.line(message, event)

    def line(self, message: str, event: dg.DagsterEvent | None = None) -> dg.EventLogEntry:
        return dg.EventLogEntry(
            error_info=None,
            level=logging.DEBUG if event else logging.INFO,
            user_message=message,
            run_id=self.run_id,
            timestamp=time.time(),
            step_key=self.key,
            job_name=self.job_name,
            dagster_event=event,
        )

    def planned(self, asset: str, partition: str | None) -> dg.EventLogEntry:
        """Shows the partition as in progress, and as failed if the run fails without making it."""
        data = AssetMaterializationPlannedData(dg.AssetKey(asset), partition)
        return self.event(_Type.ASSET_MATERIALIZATION_PLANNED, data)

    def materialized(self, materialization: dg.AssetMaterialization) -> dg.EventLogEntry:
        data = StepMaterializationData(materialization)
        return self.event(_Type.ASSET_MATERIALIZATION, data, materialization.description or "")

    def checked(
        self, spec: dg.AssetCheckSpec, problem: str | None, latest: dg.EventLogRecord | None
    ) -> dg.EventLogEntry:
        """The UI shows an outcome only while it is of the asset's `latest` materialisation."""
        target = None
        if latest:
            target = AssetCheckEvaluationTargetMaterializationData(
                storage_id=latest.storage_id, run_id=latest.run_id, timestamp=latest.timestamp
            )
        evaluation = dg.AssetCheckEvaluation(
            asset_key=spec.asset_key,
            check_name=spec.name,
            passed=problem is None,
            description=problem,
            severity=dg.AssetCheckSeverity.ERROR if spec.blocking else dg.AssetCheckSeverity.WARN,
            blocking=spec.blocking,
            target_materialization_data=target,
        )
        message = f"{spec.key.to_user_string()}: {problem or 'passed'}"
        return self.event(_Type.ASSET_CHECK_EVALUATION, evaluation, message)


def provenance(code: str, data: str, inputs: Mapping[str, str]) -> dict[str, str]:
    """The tags by which Dagster finds a partition unsynced.

    It does so only if `code`, or an unpartitioned input's data version, is not the present one.
    """
    found = {tags.CODE_VERSION_TAG: code, tags.DATA_VERSION_TAG: data}
    for name, version in inputs.items():
        found[f"{tags.INPUT_DATA_VERSION_TAG_PREFIX}/{name}"] = version
        found[f"{tags.INPUT_EVENT_POINTER_TAG_PREFIX}/{name}"] = _LAST_EVENT
    return found


def dimension_tags(**dimensions: str) -> dict[str, str]:
    return {MULTIDIMENSIONAL_PARTITION_PREFIX + name: key for name, key in dimensions.items()}


def take_over_events(context: dg.AssetExecutionContext) -> None:
    """Stops Dagster from recording the step's outputs as materialisations of its own."""
    run_tags: Any = context.run.tags
    run_tags[EXTERNALLY_MANAGED_ASSETS_TAG] = "true"


@dataclass(frozen=True)
class Shown:
    """What Dagster shows of an asset, by partition. An unpartitioned asset has the one, None.

    `states` has the `STATE_TAG` of each that is materialised, and `attempts` the run that has set
    out to make it since.
    """

    states: dict[str | None, str | None]
    attempts: dict[str | None, str]
    latest: dg.EventLogRecord | None = None


def read_shown(instance: dg.DagsterInstance, partitioned: Mapping[str, bool]) -> dict[str, Shown]:
    shown = {asset: Shown({}, {}) for asset in partitioned}
    with _one_connection(instance) as storage:
        for record in storage.get_asset_records([dg.AssetKey(asset) for asset in partitioned]):
            entry = record.asset_entry
            key, latest = entry.asset_key, entry.last_materialization_record
            states: dict[str | None, str | None] = {}
            attempts: dict[str | None, str] = {}
            if partitioned[key.to_user_string()]:
                found = storage.get_latest_tags_by_partition(
                    key, _Type.ASSET_MATERIALIZATION, [STATE_TAG]
                )
                for partition in storage.get_materialized_partitions(key):
                    states[partition] = found.get(partition, {}).get(STATE_TAG)
                unmet = storage.get_latest_asset_partition_materialization_attempts_without_materializations(  # noqa: E501
                    key
                )
                attempts = {partition: run_id for partition, (run_id, _) in unmet.items()}
            else:
                if latest:
                    states[None] = (latest.event_log_entry.tags or {}).get(STATE_TAG)
                if entry.last_run_id and not (latest and latest.run_id == entry.last_run_id):
                    attempts[None] = entry.last_run_id
            shown[key.to_user_string()] = Shown(states, attempts, latest)
    return shown


def read_checks(
    instance: dg.DagsterInstance, keys: Sequence[dg.AssetCheckKey]
) -> dict[dg.AssetCheckKey, tuple[str, dg.AssetCheckEvaluation | None]]:
    """The run and the outcome of each check's last execution. A planned one has no outcome."""
    records = instance.event_log_storage.get_latest_asset_check_execution_by_key(keys)
    return {
        key: (record.run_id, None if record.status.value == "PLANNED" else record.evaluation)
        for key, record in records.items()
    }


def store(instance: dg.DagsterInstance, events: Sequence[dg.EventLogEntry]) -> None:
    """Stores asset and check events, in order, as Dagster would one by one."""
    if not events:
        return
    storage: Any = instance.event_log_storage
    insert, rows = SqlEventLogStorageTable.insert(), list(map(storage._event_to_row, events))
    if storage.is_run_sharded:  # Each run's log is a database of its own, beside the index.
        for run_id in {event.run_id for event in events} - {RUNLESS_RUN_ID}:
            with storage.run_connection(run_id) as connection:
                connection.execute(insert, [row for row in rows if row["run_id"] == run_id])
    with _one_connection(instance) as shared, shared.index_connection() as connection:
        ids = _insert(connection, rows)
        tagged, lasts = {}, {}
        for event_id, event, row in zip(ids, events, rows, strict=True):
            if event.dagster_event_type in ASSET_CHECK_EVENTS:
                shared.store_asset_check_event(event, event_id)
            else:
                tagged[event_id] = event
                lasts[row["asset_key"], event.dagster_event_type] = event_id
        shared._store_asset_event_tags(connection, list(tagged.values()), list(tagged))
        for event_id in sorted(lasts.values()):
            shared._store_asset_event(connection, tagged[event_id], event_id)


class Variant(NamedTuple):
    """How a partition's event differs from another's: in these tags and numbers of its metadata."""

    partition: str
    tags: Mapping[str, str] = {}
    counts: Mapping[str, int] = {}


def store_alike(
    instance: dg.DagsterInstance, event: dg.EventLogEntry, others: Sequence[Variant]
) -> None:
    """Stores an event like this one for each of the others. The caller then stores the one itself.

    Its JSON is edited for each, which is far quicker than building them. No run's log lists them.
    """
    storage: Any = instance.event_log_storage
    row = storage._event_to_row(event)
    body = json.loads(row["event"])
    data = body["dagster_event"]["event_specific_data"]
    data = data.get("materialization", data)
    numbers = {entry["label"]: entry["entry_data"] for entry in data.get("metadata_entries", ())}
    tagged = {"asset_key": row["asset_key"], "event_timestamp": row["timestamp"]}

    def row_of(other: Variant) -> dict[str, Any]:
        data["partition"] = other.partition
        data.get("tags", {}).update(other.tags)
        for label, count in other.counts.items():
            numbers[label]["value"] = count
        return row | {"event": json.dumps(body), "partition": other.partition}

    with _one_connection(instance) as shared, shared.index_connection() as connection:
        indexed = shared.get_asset_tags_to_index(set(data.get("tags", ())))
        for start in range(0, len(others), _AT_ONCE):
            some = others[start : start + _AT_ONCE]
            ids = _insert(connection, list(map(row_of, some)))
            if listed := [
                tagged | {"event_id": event_id, "key": key, "value": other.tags[key]}
                for event_id, other in zip(ids, some, strict=True)
                for key in indexed
            ]:
                connection.execute(AssetEventTagsTable.insert(), listed)


def _insert(connection: Any, rows: list[dict[str, Any]]) -> list[int]:
    """Gives the events' ids, which rise in the order of the rows."""
    insert = SqlEventLogStorageTable.insert().returning(SqlEventLogStorageTable.c.id)
    return sorted(connection.execute(insert, rows).scalars())


@contextmanager
def _one_connection(instance: dg.DagsterInstance) -> Iterator[Any]:
    """The instance's event log, with everything done in one transaction and our tag indexed."""
    storage: Any = instance.event_log_storage
    with storage.index_transaction() as connection:
        shared = copy(storage)
        shared.index_connection = shared.index_transaction = lambda: nullcontext(connection)
        shared.get_asset_tags_to_index = lambda keys: (
            storage.get_asset_tags_to_index(keys) | keys & {STATE_TAG}
        )
        yield shared


class LakeInstance(dg.DagsterInstance):
    """Stores a new run's planned events together. A lake's `dagster.yaml` names this class."""

    config_schema: Any = staticmethod(dict)
    config_defaults = staticmethod(InstanceRef.config_defaults)

    def __init__(self, *arguments: Any, **options: Any) -> None:
        super().__init__(*arguments, **options)
        self._batches: dict[str, list[dg.EventLogEntry]] = defaultdict(list)

    def handle_new_event(self, event: dg.EventLogEntry, *, batch_metadata: Any = None) -> None:
        planned = (_Type.ASSET_MATERIALIZATION_PLANNED, _Type.ASSET_CHECK_EVALUATION_PLANNED)
        if batch_metadata is None or event.dagster_event_type not in planned:
            super().handle_new_event(event, batch_metadata=batch_metadata)
            return
        self._batches[batch_metadata.id].append(event)
        if batch_metadata.is_end:
            store(self, self._batches.pop(batch_metadata.id))


@contextmanager
def recorded_run(
    instance: dg.DagsterInstance,
    job: dg.JobDefinition,
    location: str,
    run_id: str,
    config: Mapping[str, Any],
) -> Iterator[RunStep]:
    """Records the block as a run of a one-step job, which the UI can re-execute from `location`."""
    repository = RemoteRepositoryOrigin(RegisteredCodeLocationOrigin(location), "__repository__")
    origin = RemoteJobOrigin(repository, job.name)
    instance.create_run_for_job(job, run_id=run_id, run_config=config, remote_job_origin=origin)
    run, step = RunStep(run_id, job.name), RunStep(run_id, job.name, job.nodes[0].name)
    report, started = instance.handle_new_event, time.perf_counter()
    report(run.event(_Type.RUN_START))
    report(step.event(_Type.STEP_START))
    try:
        yield step
    except KeyboardInterrupt:
        report(run.event(_Type.RUN_CANCELED, message="The command was interrupted."))
        raise
    except BaseException as error:
        failure = StepFailureData(serializable_error_info_from_exc_info(sys.exc_info()), None)
        report(step.event(_Type.STEP_FAILURE, failure, str(error)))
        report(run.event(_Type.RUN_FAILURE, message=str(error)))
        raise
    report(step.event(_Type.STEP_SUCCESS, StepSuccessData(1000 * (time.perf_counter() - started))))
    report(run.event(_Type.RUN_SUCCESS))
