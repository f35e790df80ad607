"""Says what is out of date, for `run`, `status`, the schedules and the UI.

Dagster's own staleness stops at 100 upstream partitions and knows nothing of late files.
"""

from collections.abc import Iterable, Iterator, Mapping, Sequence
from dataclasses import replace
from datetime import date, timedelta
from functools import cached_property

import polars as pl

from tweetstock_dagster.engine import stamps, versions
from tweetstock_dagster.engine.catalog import Catalog
from tweetstock_dagster.engine.request import Request
from tweetstock_dagster.engine.stage import Scope, Stage
from tweetstock_dagster.engine.stamps import CELL, UNDATED
from tweetstock_dagster.lake.store import Lake
from tweetstock_dagster.market.calendar import month_end
from tweetstock_dagster.sources.ledger import extent


class Planner:
    """Compares what each cell would be made from now with what it was made from."""

    def __init__(self, lake: Lake) -> None:
        self.lake = lake
        self.catalog = Catalog(lake)

    @cached_property
    def span(self) -> extent.Span | None:
        return extent.span(self.lake)

    @cached_property
    def tickers(self) -> tuple[str, ...]:
        return extent.tracked(self.lake)

    @property
    def grain(self) -> str:
        """The length of a date partition, as Polars writes it."""
        return "1mo" if self.lake.settings.operations.date_grain == "month" else "1d"

    def keys(self, stage: Stage) -> tuple[str, ...]:
        if stage.key_column == "model":
            return tuple(self.lake.settings.models.names)
        return self.tickers if stage.key_column else ("",)

    def version(self, stage: Stage, key: str | None = None) -> int:
        """A hash of the stage's code, schema and settings; with `key`, of that model's settings."""
        inputs = stage.inputs(self.lake)
        if key and isinstance(inputs, Mapping):
            inputs = inputs.get(key)
        code = versions.of_modules(self.lake)[stage.module]
        return stamps.number((code, [table.schema for table in stage.tables], inputs))

    def expected(self, stage: Stage, keys: Sequence[str] | None = None) -> pl.DataFrame:
        """Every cell that the stage should have, with a hash of its present `inputs`."""
        keys = self.keys(stage) if keys is None else keys
        if stage.key_column == "model":
            hashes = [self.version(stage, key) for key in keys]
        else:
            hashes = [self.version(stage)] * len(keys)
        cells = pl.DataFrame(
            {"key": keys, "inputs": hashes}, schema={"key": pl.String, "inputs": pl.Int64}
        ).join(self._days(stage), how="cross")
        return self._add_content(stage, cells, self._upstream(stage))

    def made(self, stage: Stage) -> pl.DataFrame:
        return stamps.read(self.lake, stage)

    def stale(self, stage: Stage, keys: Sequence[str] | None = None) -> pl.DataFrame:
        """The cells that are missing, failed or made from other inputs."""
        return self.expected(stage, keys).join(self.made(stage), on=[*CELL, "inputs"], how="anti")

    def orphans(self, stage: Stage) -> pl.DataFrame:
        """The cells of days and tickers that the lake no longer covers."""
        if stage.partitioning in ("none", "model"):
            return pl.DataFrame(schema=stamps.SCHEMA)
        made = self.made(stage)
        days = self._days(stage)["day"].implode()
        return made.remove(pl.col("key").is_in(self.keys(stage)) & pl.col("day").is_in(days))

    def is_behind(self, stage: Stage) -> bool:
        return len(self.stale(stage)) + len(self.orphans(stage)) > 0

    def backlog(self) -> dict[str, str]:
        """The stages that `run` has to look at, each with the reason."""
        behind: dict[str, str] = {}
        for stage in self.catalog.select("report"):
            waits = [parent.name for parent in self.catalog.parents(stage) if parent.name in behind]
            if waits:
                behind[stage.name] = f"waits for {waits[0]}"
            elif self.is_behind(stage):
                scopes = self.scopes(stage, self.stale(stage))
                parts = [str(scope) for scope in scopes[:3]]
                if len(scopes) > 3:
                    parts.append("and more")
                behind[stage.name] = "; ".join(parts) or "all of it"
        return behind

    def requests(self, stages: Sequence[Stage], request: Request) -> dict[str, Request]:
        """The request for each stage, in whole partitions and with the days that later ones read.

        Computed from days that were never made, a count would be a false 0.
        """
        monthly = self.grain == "1mo"
        if request.last and monthly:
            request = replace(request, last=month_end(request.last))
        if not (request.first and self.span):
            return {stage.name: request for stage in stages}
        firsts = {stage.name: request.first for stage in stages}
        for stage in reversed([stage for stage in stages if stage.dated]):
            first = max(firsts[stage.name], self.span.first)
            firsts[stage.name] = first = first.replace(day=1) if monthly else first
            read_from = first - timedelta(stage.reach(self.lake))
            for parent in self.catalog.parents(stage):
                firsts[parent.name] = min(read_from, firsts.get(parent.name, read_from))
        return {stage.name: replace(request, first=firsts[stage.name]) for stage in stages}

    def work(self, stage: Stage, request: Request, force: bool = False) -> list[Scope]:
        """The scopes that bring the requested part of a stage up to date."""
        keys = {"ticker": request.tickers, "model": request.models}.get(stage.key_column or "")
        cells = self.expected(stage, keys or None) if force else self.stale(stage, keys or None)
        if stage.dated:
            days = Scope(first=request.first or date.min, last=request.last or date.max)
            cells = in_scope(cells, days)
        if stage.key_column == "model":
            return [Scope((model,)) for model in cells["key"]]
        return self.scopes(stage, cells)

    def scopes(self, stage: Stage, cells: pl.DataFrame) -> list[Scope]:
        """Cells as blocks of keys by unbroken runs of whole date partitions."""
        if cells.is_empty():
            return []
        if not stage.dated:
            return [Scope(tuple(cells["key"].sort()))]
        starts = pl.col("day").dt.truncate(self.grain).unique().sort()
        by_key = cells.group_by("key").agg(starts).sort("key")
        blocks = by_key.group_by("day", maintain_order=True).agg("key")
        return [
            Scope(tuple(keys), first, last)
            for days, keys in blocks.iter_rows()
            for first, last in _runs(days, self.grain)
        ]

    def _days(self, stage: Stage) -> pl.DataFrame:
        if stage.dated and self.span:
            return pl.select(day=pl.date_range(self.span.first, self.span.last))
        return pl.DataFrame({"day": [] if stage.dated else [UNDATED]}, schema={"day": pl.Date})

    def _upstream(self, stage: Stage) -> Iterator[pl.DataFrame]:
        """The `content` of each input, by the parts of a cell that it shares with the stage."""
        yield from stage.ingested(self.lake)
        for parent in self.catalog.parents(stage):
            yield as_read(stage, parent, self.made(parent))

    def _add_content(
        self, stage: Stage, cells: pl.DataFrame, upstreams: Iterable[pl.DataFrame]
    ) -> pl.DataFrame:
        """Adds to each cell's `inputs` the `content` of all that it reads."""
        days, read_whole = self._days(stage), 0
        for upstream in upstreams:
            shared = [column for column in CELL if column in upstream.columns]
            if not shared:
                read_whole += int(upstream["content"].sum())
                continue
            total = upstream.group_by(shared).agg(pl.sum("content"))
            if stage.dated:
                total = days.join(total, on="day", how="left", maintain_order="left").with_columns(
                    pl.col("content")
                    .fill_null(0)
                    .rolling_sum(stage.reach(self.lake) + 1, min_samples=1)
                )
            cells = cells.join(total, on=shared, how="left").select(
                *CELL, pl.col("inputs") + pl.col("content").fill_null(0)
            )
        return cells.with_columns(pl.col("inputs") + read_whole)


def as_read(stage: Stage, parent: Stage, cells: pl.DataFrame) -> pl.DataFrame:
    """The `content` of a parent's cells, by the parts of a cell by which the stage reads them."""
    if parent.for_models and stage.key_column == "model":
        return pl.DataFrame({"key": parent.for_models}).join(cells.select("content"), how="cross")
    shared = ["day"] if stage.dated and parent.dated else []
    if stage.key_column and stage.key_column == parent.key_column:
        shared.append("key")
    return cells.select(*shared, "content")


def in_scope(cells: pl.DataFrame, scope: Scope) -> pl.DataFrame:
    return cells.filter(pl.col("day").is_between(scope.first, scope.last))


def _runs(starts: Iterable[date], grain: str) -> list[tuple[date, date]]:
    runs: list[tuple[date, date]] = []
    for start in starts:
        end = month_end(start) if grain == "1mo" else start
        if runs and runs[-1][1] + timedelta(1) == start:
            runs[-1] = (runs[-1][0], end)
        else:
            runs.append((start, end))
    return runs
