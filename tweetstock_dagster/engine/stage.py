"""A stage: one step of the pipeline, declared once for Dagster, the planner and the CLI."""

from collections.abc import Callable, Collection, Iterable, Iterator, Mapping
from dataclasses import dataclass, field
from datetime import date
from pathlib import Path
from typing import Literal

import polars as pl

from tweetstock_dagster.lake.contract import Contract
from tweetstock_dagster.lake.store import Lake

Step = Literal["lexicon", "features", "models", "report"]
Partitioning = Literal["none", "date", "ticker", "ticker_date", "model"]


@dataclass(frozen=True)
class Scope:
    """The part of a stage to compute: its tickers or models, and a range of days."""

    keys: tuple[str, ...] = ("",)
    first: date = date.min
    last: date = date.max

    def __str__(self) -> str:
        keys = ", ".join(self.keys) if len(self.keys) <= 10 else f"{len(self.keys)} tickers"
        days = f"{self.first} to {self.last}" if self.first > date.min else ""
        return ", ".join(filter(None, (keys, days)))


@dataclass(frozen=True, kw_only=True)
class Earlier:
    """The rows of a table that come before those in an output, and are not held in memory.

    The stored ones stay up to the day `kept_before`. Then come `spans`, Parquet files with so many
    `rows`, which are checked and committed with the output. `content` sums the hashes of all.
    """

    kept_before: date | None = None
    spans: tuple[Path, ...] = ()
    rows: int = 0
    content: int = 0


@dataclass(frozen=True)
class Output:
    """A frame for each of the stage's tables, and figures to show in Dagster.

    `metadata["note"]` is also printed. `failed_tests` has the rows that failed the stage's `tests`.
    An `unfinished` output is committed like any other, but leaves its stage out of date.
    A stage with one table and no partitions may give only the rows that follow those `earlier`.
    """

    tables: Mapping[str, pl.DataFrame]
    metadata: Mapping[str, object] = field(default_factory=dict)
    failed_tests: Mapping[str, pl.DataFrame] = field(default_factory=dict)
    unfinished: bool = False
    earlier: Earlier = Earlier()


@dataclass(frozen=True, eq=False, kw_only=True)
class Stage:
    """Each of a stage's tables is an asset; a stage with none is an asset of its own name.

    `compute` returns the rows of the scope, which are checked and then replace the scope's old
    rows. A long one can yield the rows so far as it goes, so that a kill loses little. It runs on
    an empty lake too. It imports heavy libraries itself, because every command imports every stage.

    A partition is out of date when any of these changed: the content of the tables in `deps`
    (dated ones from `reach` days before), the value of `inputs` (settings or the content of a
    user's file: anything with a stable `repr`), or the code that it uses. `ingested` gives the
    same for what no stage makes: hashes named `content`, each with the `key` or `day` that it bears
    on, if it has one. `reads_own_features` adds the tables of the user's features and targets to
    `deps`. `reads_own_scorers` adds those of their scorers, whose failure does not stop it.

    `step` is the earliest `run --until` that includes the stage. With None, it runs on request.
    A stage that is only `for_models` is no input of the others, and without them runs on request.
    `tests` names checks that `compute` runs itself, and `files` what it writes under the lake.
    `spoiled` gives the keys whose rows name files that can no longer be used.
    A `slow` stage trains models, which can take minutes. With `despite_failures`, it runs even
    when one of its inputs has failed. The stages that it `guards` wait for it, and stop if it
    fails. The catalog fills in `module`.
    """

    name: str
    step: Step | None
    compute: Callable[[Lake, Scope], Output | Iterator[Output]]
    tables: tuple[Contract, ...] = ()
    deps: tuple[str, ...] = ()
    reads_own_features: bool = False
    reads_own_scorers: bool = False
    for_models: tuple[str, ...] = ()
    ingested: Callable[[Lake], Iterable[pl.DataFrame]] = lambda lake: ()
    inputs: Callable[[Lake], object] = lambda lake: None
    partitioning: Partitioning = "none"
    reach: Callable[[Lake], int] = lambda lake: 0
    description: str = ""
    tests: tuple[str, ...] = ()
    files: tuple[str, ...] = ()
    spoiled: Callable[[Lake], Collection[str]] = lambda lake: ()
    slow: bool = False
    despite_failures: bool = False
    guards: Callable[[Stage], bool] | None = None
    module: str = ""

    @property
    def group(self) -> str:
        """Its folder under `stages/`."""
        return self.module.split(".")[2]

    @property
    def assets(self) -> tuple[str, ...]:
        return tuple(table.name for table in self.tables) or (self.name,)

    @property
    def dated(self) -> bool:
        return self.partitioning in ("date", "ticker_date")

    @property
    def key_column(self) -> str | None:
        """The column that `Scope.keys` are values of."""
        return {"ticker": "ticker", "ticker_date": "ticker", "model": "model"}.get(
            self.partitioning
        )
