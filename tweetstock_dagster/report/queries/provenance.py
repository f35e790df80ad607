"""What a reader needs to make the same report again."""

import platform
from dataclasses import dataclass
from datetime import UTC, datetime
from importlib.metadata import version

import polars as pl
import tomlkit

from tweetstock_dagster.lake.store import Lake
from tweetstock_dagster.report import DATA_TABLES, RESULT_TABLES, SHOWN_SETTINGS
from tweetstock_dagster.report.queries import collect
from tweetstock_dagster.sources.ledger.tables import USABLE_ROWS

LIBRARIES = ("tweetstock", "polars", "duckdb", "scikit-learn", "tensorflow", "exchange-calendars")
MAX_FILES = 20


@dataclass
class Provenance:
    lake: Lake

    @property
    def made_at(self) -> datetime:
        return datetime.now(UTC)

    @property
    def settings(self) -> str:
        """As a `tweetstock.toml`, defaults included, because a later release may change them."""
        settings = self.lake.settings.model_dump(include=SHOWN_SETTINGS, exclude_none=True)
        return tomlkit.dumps(settings)

    @property
    def tables(self) -> list[tuple[str, int, int]]:
        """The name, Delta version and number of rows of each table behind the report."""
        return [
            (name, number, self.lake.scan(name).select(pl.len()).collect().item())
            for name in (*DATA_TABLES, *RESULT_TABLES)
            if (number := self.lake.version(name)) is not None
        ]

    @property
    def files(self) -> pl.DataFrame:
        """The largest files, each with the count of `all` files."""
        return collect(
            self.lake.scan("ingested_files")
            .select("file", "file_id", rows=USABLE_ROWS, all=pl.len())
            .sort("rows", "file", descending=[True, False])
            .head(MAX_FILES)
        )

    @property
    def software(self) -> dict[str, str]:
        return {"Python": platform.python_version()} | {name: version(name) for name in LIBRARIES}
