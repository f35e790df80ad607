"""Reads every file of a lake, and says what is damaged and how it is mended."""

from collections.abc import Callable, Iterator
from contextlib import suppress
from dataclasses import dataclass, replace
from functools import partial
from pathlib import Path

import polars as pl

from tweetstock_dagster.engine import stamps
from tweetstock_dagster.engine.planner import Planner
from tweetstock_dagster.engine.stage import Stage
from tweetstock_dagster.errors import Damaged, UserError
from tweetstock_dagster.lake import dagster_home, spare
from tweetstock_dagster.lake.files import set_aside
from tweetstock_dagster.lake.location import experiment_names
from tweetstock_dagster.lake.registry import contracts
from tweetstock_dagster.lake.store import Lake
from tweetstock_dagster.market.calendar import month_end
from tweetstock_dagster.sources.ledger import integrity, staging
from tweetstock_dagster.training import saved


@dataclass(frozen=True)
class Finding:
    """`mend` is None where only the user can. `stage` is then to be made again."""

    problem: str
    mend: Callable[[], object] | None = None
    stage: Stage | None = None


def findings(lake: Lake) -> Iterator[Finding]:
    """The records come first, because reading one would restore it."""
    yield from _records(lake)
    yield from _staged(lake)
    yield from _results(lake)
    for name in () if lake.experiment else experiment_names(lake.root):
        try:
            experiment = lake.open_experiment(name)
        except UserError as error:
            yield Finding(f"{error} Mend it, or `tweetstock drop {name}`")
            continue
        yield from _records(experiment)
        # Its next run makes again what was set aside. One that can no longer run is not damaged.
        with suppress(UserError):
            yield from (replace(finding, stage=None) for finding in _results(experiment))
    for path in dagster_home.damaged(lake.root):
        problem = f"{path} is damaged, and with it a part of the run history"
        yield Finding(problem, partial(dagster_home.set_aside, lake.root, path))


def _records(lake: Lake) -> Iterator[Finding]:
    for table, contract in contracts().items():
        if contract.is_record and lake.home(table) == lake.results:
            yield from _record(lake, table)


def _results(lake: Lake) -> Iterator[Finding]:
    planner = Planner(lake)
    for stage in planner.catalog.stages.values():
        yield from _made(planner, stage)
    yield from _fits(planner)


def _record(lake: Lake, table: str) -> Iterator[Finding]:
    own, copy = spare.folders(lake.results, table)

    def renew() -> None:
        with lake.lock():
            set_aside(lake.root, copy.path)
            spare.renew(lake.results, table)

    if fault := lake.fault(table):
        yield Finding(fault, partial(lake.clear_damage, table))
    elif broken := _unreadable(lake.files(table)):
        yield Finding(f"{broken[0]} is damaged", partial(set_aside, lake.root, broken[0]))
    elif lake.version(table) is not None:
        is_sound = not (copy.fault() or _unreadable([copy.path / name for name in copy.sizes()]))
        if copy.version() != own.version() or not is_sound:
            yield Finding(f"The spare copy {copy.path} is missing, damaged or behind", renew)
            return
        for name in own.sizes():
            if (own.path / name).read_bytes() != (copy.path / name).read_bytes():
                yield Finding(
                    f"{own.path / name} differs from its spare copy under {copy.path}. Compare "
                    "them with a backup, and delete the one that was changed"
                )


def _staged(lake: Lake) -> Iterator[Finding]:
    ledger = staging.ledger(lake)
    for batch in staging.batches(ledger):
        folder = staging.folder(lake, batch)
        for path in {*_unreadable(list(folder.glob("*.parquet"))), *integrity.altered(folder)}:
            yield Finding(f"{path} is damaged", partial(set_aside, lake.root, path))
    for entry in staging.lost(lake, ledger).sort("ingested_at", "file").iter_rows(named=True):
        ticker = entry["named_ticker"] and f"--ticker {entry['named_ticker']}"
        options = " ".join(filter(None, (ticker, entry["options"])))
        how = f", read with {options}" if options else ""
        when = f"{entry['ingested_at']:%Y-%m-%d %H:%M} UTC"
        yield Finding(f"Ingest {entry['file']} again, as it was on {when}{how}: its rows are lost")


def _made(planner: Planner, stage: Stage) -> Iterator[Finding]:
    lake, stamped = planner.lake, stamps.path(planner.lake, stage.name)
    for table in stage.tables:
        folder = lake.folder(table.name)
        fault = lake.fault(table.name)
        if not fault and (broken := _unreadable(lake.files(table.name))):
            fault = f"{broken[0]} is damaged"
        if fault:
            yield Finding(fault, partial(folder.set_aside, lake.root), stage)
            return
    if stamps.are_lost(lake, stage):
        problem = f"{stamped} is missing or damaged"
        yield Finding(problem, partial(set_aside, lake.root, stamped), stage)
    elif _has_other_rows(planner, stage):
        problem = f"The rows of {stage.name} under {lake.results} are not those that were committed"
        yield Finding(problem, partial(set_aside, lake.root, stamped), stage)


def _has_other_rows(planner: Planner, stage: Stage) -> bool:
    """Compares the rows of the cells that are up to date with the hashes in their stamps."""
    lake = planner.lake
    # Delta may store a SQL model's columns in other types than those that were hashed.
    if not stage.tables or any(table.inferred for table in stage.tables):
        return False
    try:
        expected = planner.expected(stage)
    except Damaged:
        return False  # What it reads is damaged, which is a finding of its own.
    fresh = stamps.read(lake, stage).join(expected, on=[*stamps.CELL, "inputs"], how="semi")
    part = pl.col("day").dt.truncate("1mo") if stage.dated else pl.col("key")
    if stage.partitioning == "ticker":
        part = pl.col("day")  # The tickers share their files, and are read together.
    for (name,), cells in fresh.group_by(part.alias("part")):
        frames = {}
        for table in stage.tables:
            if stage.dated:
                frames[table.name] = lake.between(table, name, month_end(name)).collect()
            else:
                frames[table.name] = lake.read(table.name, parts=[name] if table.files_by else None)
        now = stamps.with_content(stage, cells.drop("content"), frames)
        if len(cells.join(now, on=[*stamps.CELL, "content"], how="anti")):
            return True
    return False


def _fits(planner: Planner) -> Iterator[Finding]:
    lake = planner.lake
    for file in saved.unsound(lake):
        problem = f"The saved fit {lake.root / file} is missing, damaged or from other libraries"
        stage = planner.catalog.maker(saved.TABLE)
        yield Finding(problem, partial(set_aside, lake.root, lake.root / file), stage)


def _unreadable(paths: list[Path]) -> list[Path]:
    broken = []
    for path in paths:
        try:
            pl.read_parquet(path, glob=False, hive_partitioning=False)
        except OSError, pl.exceptions.PolarsError, pl.exceptions.PanicException:
            broken.append(path)
    return broken
