"""The blocking rules that follow from a contract: its key, required columns, bounds and values.

Each expectation costs milliseconds however few the rows, so columns that are held to the same
thing share one probe.
"""

import math
from collections import defaultdict

import polars as pl

from tweetstock_dagster.lake.contract import Contract
from tweetstock_dagster.lake.rule import Probe, Rule, between, never


def contract_rules(contract: Contract) -> list[Rule]:
    key = ", ".join(contract.key)
    rules = (
        ("unique_key", f"No two rows have the same {key}.", _unique_key(contract)),
        ("required_values", "No required value is missing.", _required(contract)),
        ("values_in_range", "Numbers are finite and within their bounds.", _ranges(contract)),
        ("allowed_values", "Categories are among those listed.", _categories(contract)),
    )
    return [Rule(name, text, probes, blocking=True) for name, text, probes in rules if probes]


def _unique_key(contract: Contract) -> tuple[Probe, ...]:
    if not contract.key:
        return ()
    digest = pl.struct(contract.key).hash()
    name = f"hash of {', '.join(contract.key)}"
    return (Probe(name, digest, "expect_column_values_to_be_unique", {}),)


def _required(contract: Contract) -> tuple[Probe, ...]:
    names = [column.name for column in contract.columns if column.required]
    if not names:
        return ()
    return (never("required value is null", pl.any_horizontal(pl.col(names).is_null()), *names),)


def _ranges(contract: Contract) -> tuple[Probe, ...]:
    groups: dict[tuple[float | None, float | None], list[str]] = defaultdict(list)
    for column in contract.columns:
        if (column.low, column.high) != (None, None):
            groups[column.low, column.high].append(column.name)
    return tuple(
        between(", ".join(names), _outermost(names, low, high), low, high, *names)
        for (low, high), names in groups.items()
    )


def _outermost(names: list[str], low: float | None, high: float | None) -> pl.Expr:
    """Of a row's values, the one that is nearest to a bound or furthest beyond it.

    NaN, which pandas would take for null, and both infinities become an infinity beyond a bound.
    """
    beyond = math.inf if low is None else -math.inf
    numbers = [pl.col(name).cast(pl.Float64) for name in names]
    values = [pl.when(~n.is_finite()).then(beyond).otherwise(n) for n in numbers]
    least, most = pl.min_horizontal(values), pl.max_horizontal(values)
    if low is None or high is None:
        return most if low is None else least
    return pl.when(most - high > low - least).then(most).otherwise(least)


def _categories(contract: Contract) -> tuple[Probe, ...]:
    return tuple(
        never(
            f"{column.name} is not listed",
            ~pl.col(column.name).cast(pl.String).is_in(column.values),
            column.name,
        )
        for column in contract.columns
        if column.values
    )


def cutoff_rule(contract: Contract) -> list[Rule]:
    """For any table that holds both a cutoff and the time of a post."""
    names = contract.schema.names()
    probes = tuple(
        never(f"{time} is after the cutoff", pl.col(time) > pl.col("cutoff"), time, "cutoff")
        for time in ("created_at", "latest_post_at")
        if time in names and "cutoff" in names
    )
    description = "No post counts for a session whose cutoff it came after."
    return [Rule("posts_before_cutoff", description, probes, blocking=True)] if probes else []
