"""`tries`: every model and signal that was tested. Rows are only ever added."""

from datetime import UTC, date, datetime
from typing import Literal

import polars as pl

from tweetstock_dagster.lake import contract
from tweetstock_dagster.lake.contract import Column, Contract
from tweetstock_dagster.lake.store import Lake

Kind = Literal["model", "signal"]

TRIES = Contract(
    "tries",
    "One row per test of a model or a signal that gave a new result. Nothing changes or removes a "
    "row. The rows of one try, as on more data, share a `try_id`, and count once.",
    (
        Column("tried_at", contract.UTC, "When it was tested.", required=True),
        Column("try_id", pl.Int64, "The try's number, from 1.", required=True, low=1),
        Column("kind", pl.String, "What was tested.", required=True, values=("model", "signal")),
        Column("name", pl.String, "The model or the signal.", required=True),
        Column("target", pl.String, "The target or the outcome.", required=True),
        Column("origin", pl.String, "The experiment or the file; null for the lake's own run."),
        Column("settings", pl.String, "The settings that bear on it and are not the defaults."),
        Column("first_session", pl.Date, "The first session tested.", required=True),
        Column("last_session", pl.Date, "The last session tested.", required=True),
        Column("p_value", pl.Float64, "Before any correction.", required=True, low=0, high=1),
        Column("recipe", pl.String, "A hash of those settings and of your code; null if unknown."),
        Column("result", pl.String, "A hash of its values or figures.", required=True),
        Column("files", pl.String, "A hash of the state of any files that your SQL models read."),
    ),
    files_by="month",
    dated_by="tried_at",
    is_record=True,
)


def add(lake: Lake, kind: Kind, tests: list[dict[str, object]]) -> None:
    """Records tests. One with the `recipe` or the `result` of an earlier try is that try again.

    So is one that names the `try_id`. A setting that changed no result makes no new try.
    """
    now, new = datetime.now(UTC), []
    added: dict[tuple[object, object], object] = {}
    with lake.lock():
        tried = lake.read(TRIES.name).sort("try_id")
        last_id = tried.select(pl.max("try_id")).item() or 0
        for test in tests:
            is_same_recipe = _has_recipe(test)
            is_same_result = pl.col("result") == test["result"]
            same = tried.filter(is_same_recipe | is_same_result, kind=kind, target=test["target"])
            if len(same.filter(is_same_result, is_same_recipe | (test.get("recipe") is None))):
                continue
            outcome = test["target"], test["result"]
            try_id = same["try_id"].first() or test.get("try_id") or added.get(outcome)
            if try_id is None:
                try_id = last_id = last_id + 1
            added[outcome] = try_id
            new.append(test | {"tried_at": now, "try_id": try_id, "kind": kind})
        if new:
            lake.write(TRIES, TRIES.from_records(new), pl.lit(False), [TRIES.part_of(now)])


def _has_recipe(test: dict[str, object]) -> pl.Expr:
    """A user's file that has changed is more data if it brought new sessions, and else an edit."""
    is_same = pl.col("recipe") == pl.lit(test.get("recipe"), pl.String)
    is_as_late = pl.col("last_session") == test["last_session"]
    has_same_files = pl.col("files").eq_missing(pl.lit(test.get("files"), pl.String))
    is_rerun = (is_same & is_as_late & (pl.col("target") == test["target"])).any()
    return is_same & (has_same_files | ~is_rerun)


def total(lake: Lake) -> int:
    return lake.read(TRIES.name, ["try_id"]).n_unique()


def on_dates(lake: Lake, kind: Kind, first: date | None, last: date | None) -> pl.DataFrame:
    """The tests that share a session with these. Without dates there are none."""
    overlaps = (
        pl.col("first_session") <= pl.lit(last, pl.Date),
        pl.col("last_session") >= pl.lit(first, pl.Date),
    )
    return lake.scan(TRIES.name).filter(overlaps, kind=kind).collect()
