"""Writes the reference pages from the contracts and the settings: `make docs`."""

from collections.abc import Iterator
from pathlib import Path
from tempfile import TemporaryDirectory

import polars as pl

from tweetstock_dagster.engine.catalog import Catalog
from tweetstock_dagster.lake.contract import Column, Contract
from tweetstock_dagster.lake.registry import contracts
from tweetstock_dagster.lake.store import Lake
from tweetstock_dagster.settings import Settings
from tweetstock_dagster.settings.reference import as_toml

NOTICE = "<!-- Written by `make docs`. -->"
SETTINGS = """# Settings

A lake's settings are in its `tweetstock.toml`, which needs only those that you change. After a
change, `tweetstock run` recomputes what the setting affects. `tweetstock settings` prints the
present values. In Dagster's Launchpad they are the `lake` resource's config, where a change starts
[an experiment](experiments.md#where-a-setting-is-saved). These are the defaults; a commented name
is unset.
"""
TABLES = """# Data dictionary

Each table is a Dagster asset and a view in `warehouse.duckdb`, where these descriptions are
comments. A column in bold is part of the key.
"""
PARTITIONS = {"none": "", "ticker_date": " Partitioned by ticker and date."}


def pages() -> dict[str, str]:
    return {
        "settings.md": f"{NOTICE}\n{SETTINGS}\n```toml\n{as_toml(Settings())}\n```\n",
        "tables.md": "\n".join([NOTICE, TABLES, *_dictionary()]),
    }


def _dictionary() -> Iterator[str]:
    with TemporaryDirectory() as folder:
        stages = Catalog(Lake.open(folder)).stages.values()
    groups: dict[str, list[str]] = {}
    for stage in stages:
        note = PARTITIONS.get(stage.partitioning, f" Partitioned by {stage.partitioning}.")
        note += "" if stage.step else f" Made on request: `tweetstock run --only {stage.name}`."
        for table in stage.tables:
            groups.setdefault(stage.group, []).append(_table(table, note))
    made = {asset for stage in stages for asset in stage.assets}
    groups["records"] = [_table(table) for name, table in contracts().items() if name not in made]
    for group, tables in groups.items():
        yield f"## {group.replace('_', ' ').capitalize().replace('Sql', 'SQL')}\n"
        yield from sorted(tables)


def _table(table: Contract, note: str = "") -> str:
    rows = [
        f"| {'**' * (c.name in table.key)}`{c.name}`{'**' * (c.name in table.key)} | {_about(c)} |"
        for c in table.columns
        if not c.name.endswith(("_lag1", "_lag2"))
    ]
    heading = f"### {table.name}\n\n{table.description}{note}\n"
    return "\n".join([heading, "| Column | Meaning |", "|---|---|", *rows, ""])


def _about(column: Column) -> str:
    values = f" One of {', '.join(f'`{v}`' for v in column.values)}." if column.values else ""
    kind = "" if column.dtype == pl.Null else f"{column.dtype.base_type()}. "
    return f"{kind}{column.description}{values}"


if __name__ == "__main__":
    for name, text in pages().items():
        Path(__file__).with_name(name).write_text(text, "utf-8")
