"""Stops the user's SQL from bringing the future into a fit or the study."""

from collections import defaultdict
from collections.abc import Callable, Iterator
from functools import partial

import polars.selectors as cs

from tweetstock_dagster.engine.stage import Output, Scope, Stage
from tweetstock_dagster.errors import UserError
from tweetstock_dagster.lake.sql_models import lineage, load_queries, shipped_model
from tweetstock_dagster.lake.store import Lake
from tweetstock_dagster.settings import targets
from tweetstock_dagster.training import own_columns
from tweetstock_dagster.training.leaks import Claim, Known

# The shipped models that the fits and the study read features from.
PANELS: dict[str, Known] = {
    "feature_panel": "close",
    "overnight_sentiment": "pre_open",
    "hourly_panel": "hour",
    "price_features": "bar",
    "activity": "bar",
}
ADVICE = (
    "The usual causes are lead(), a mean, rank or z-score over all dates, a join to labels or to "
    "a later row, posts counted by calendar day and not by session, and ties in an ORDER BY. "
    "Use lag() and windows that end at the current row. Nothing that reads it was run."
)


def stages(lake: Lake) -> Iterator[Stage]:
    """A lake with no SQL of its own behind a feature or a target has none."""
    queries, models = load_queries(lake.root), lake.settings.models
    if models.features:
        yield _stage(
            "feature_leak_check",
            "Checks that the columns in `models.features` use nothing from the future.",
            claims=_own_features,
            tables=models.feature_tables,
            checked=lambda lake: lake.settings.models.features,
            guards=lambda stage: stage.reads_own_features,
        )
    if models.listed_targets:
        yield Stage(
            name="horizon_check",
            description="Checks that each of your targets is known within its horizon.",
            step="features",
            compute=_check_horizons,
            deps=tuple(
                dict.fromkeys((*models.target_tables, "sessions", "feed_sessions", "prices"))
            ),
            inputs=lambda lake: (_sql_of(lake, models.target_tables), models.listed_targets),
            guards=lambda stage: stage.reads_own_features,
        )
    changed = tuple(
        name for name in PANELS if not all(query.is_shipped for query in lineage(queries, name))
    )
    if changed:
        yield _stage(
            "panel_leak_check",
            "Checks that the shipped features use nothing from the future with the lake's own SQL.",
            claims=partial(_panels, changed),
            tables=changed,
            guards=partial(_uses_features_of, changed),
        )


def _stage(
    name: str,
    description: str,
    claims: Callable[[Lake], Iterator[Claim]],
    tables: tuple[str, ...],
    guards: Callable[[Stage], bool],
    checked: Callable[[Lake], object] = lambda lake: None,
) -> Stage:
    return Stage(
        name=name,
        description=description,
        step="features",
        compute=partial(_check, claims),
        deps=tuple(dict.fromkeys((*tables, "sessions", "feed_sessions"))),
        inputs=lambda lake: (_sql_of(lake, tables), checked(lake)),
        guards=guards,
    )


def _sql_of(lake: Lake, tables: tuple[str, ...]) -> list[str]:
    queries = load_queries(lake.root)
    return [query.sql for table in tables for query in lineage(queries, table)]


def _check_horizons(lake: Lake, scope: Scope) -> Output:
    """With too short a horizon, a fold would learn from outcomes that end in its test period."""
    from tweetstock_dagster.training.leaks.check import leaks

    for name, target in lake.settings.models.listed_targets.items():
        own_columns.outcomes(lake, name)  # Says what is wrong with its values or its key.
        table, _, column = target.column.partition(".")
        ahead = target.horizon if target.moment == "close" else target.horizon - 1
        for leak in leaks(lake, Claim(table, (column,), target.moment, ahead)):
            raise UserError(
                f"The target {name} is not known within its horizon of {target.horizon}. {leak} "
                "Raise the horizon, or take out any mean, median or rank over all dates."
            )
    return Output({})


def _check(claims: Callable[[Lake], Iterator[Claim]], lake: Lake, scope: Scope) -> Output:
    from tweetstock_dagster.training.leaks.check import leaks

    if found := [leak for claim in claims(lake) for leak in leaks(lake, claim)]:
        raise UserError("\n".join([*found, ADVICE]))
    return Output({})


def _own_features(lake: Lake) -> Iterator[Claim]:
    columns = defaultdict(list)
    for feature in lake.settings.models.features:
        # This says what is wrong with its type or its key.
        own_columns.read(lake, feature, "models.features")
        table, _, column = feature.partition(".")
        # The settings admit only the past outcomes of `labels`, whose rows wait for the bar.
        if table != "labels":
            columns[table].append(column)
    return (Claim(table, tuple(names)) for table, names in columns.items())


def _panels(tables: tuple[str, ...], lake: Lake) -> Iterator[Claim]:
    """Only the columns that a shipped model has are read, and its outcomes are no features."""
    for table in tables:
        read = set(shipped_model(table).contract.schema)
        if PANELS[table] == "hour":
            read -= {*targets.HOURLY, *(targets.BY_NAME[name].move for name in targets.HOURLY)}
        numbers = lake.scan(table).select(cs.numeric() | cs.boolean()).collect_schema()
        yield Claim(table, tuple(name for name in numbers if name in read), PANELS[table])


def _uses_features_of(tables: tuple[str, ...], stage: Stage) -> bool:
    is_sql = any(table.inferred for table in stage.tables)
    return not (is_sql or stage.guards) and not set(tables).isdisjoint(stage.deps)
