"""A stage's partitions as materialisations, which make Dagster call them synced or unsynced."""

from collections.abc import Mapping
from functools import cached_property
from typing import Any

import dagster as dg
import polars as pl

from tweetstock_dagster.engine import stamps, versions
from tweetstock_dagster.engine.planner import Planner
from tweetstock_dagster.engine.stage import Stage
from tweetstock_dagster.orchestration import internals
from tweetstock_dagster.orchestration.internals import Variant
from tweetstock_dagster.orchestration.partitions import Partitions

_OUT_OF_DATE = "out of date"


def code_version(planner: Planner, stage: Stage) -> str:
    """Without the settings, so that it holds for as long as the definitions stay loaded."""
    return versions.of_modules(planner.lake)[stage.module]


class Materializations:
    """Builds them from some of a stage's stamps. A partition's data version is its own content."""

    def __init__(self, planner: Planner, stage: Stage, made: pl.DataFrame) -> None:
        self._planner, self._stage = planner, stage
        self._code = code_version(planner, stage)
        self._versions = _data_versions(planner, stage, made)

    def state(self, partition: str | None, current: bool) -> str:
        """A value that changes whenever the partition needs a new materialisation."""
        version = self._versions.get(partition, internals.NO_VERSION)
        return f"{version}-{self._basis if current else 'unsynced'}"

    def of(
        self,
        asset: str,
        partition: str | None,
        *,
        current: bool = True,
        description: str | None = None,
        metadata: Mapping[str, Any] | None = None,
    ) -> dg.AssetMaterialization:
        tags = self._tags(partition, current)
        return dg.AssetMaterialization(dg.AssetKey(asset), description, metadata, partition, tags)

    def variant(self, partition: str | None, *, current: bool = True, **counts: int) -> Variant:
        return Variant(str(partition), self._tags(partition, current), counts)

    def _tags(self, partition: str | None, current: bool) -> dict[str, str]:
        tags = internals.provenance(
            code=self._code if current else _OUT_OF_DATE,
            data=self._versions.get(partition, internals.NO_VERSION),
            inputs=self._inputs,
        )
        tags[internals.STATE_TAG] = self.state(partition, current)
        if partition and self._stage.partitioning == "ticker_date":
            day, _, ticker = partition.partition("|")
            tags |= internals.dimension_tags(date=day, ticker=ticker)
        return tags

    @cached_property
    def _inputs(self) -> dict[str, str]:
        """The data version of each input. Dagster compares those of the unpartitioned ones."""
        planner = self._planner
        inputs = dict.fromkeys(self._stage.deps, internals.NO_VERSION)
        for parent in planner.catalog.parents(self._stage):
            if parent.partitioning == "none":
                found = _data_versions(planner, parent, planner.made(parent))
                for asset in inputs.keys() & parent.assets:
                    inputs[asset] = found.get(None, internals.NO_VERSION)
        return inputs

    @cached_property
    def _basis(self) -> str:
        return f"{stamps.number((self._code, self._inputs)):x}"


def _data_versions(planner: Planner, stage: Stage, made: pl.DataFrame) -> dict[str | None, str]:
    partition = Partitions(planner).key_of(stage, pl.col("key"), pl.col("day"))
    sums = made.with_columns(partition).group_by("partition").agg(pl.sum("content"))
    return {key: f"{content:x}" for key, content in sums.iter_rows()}
