"""Puts each test on record, as a new try or as an earlier one again."""

from typing import Any

import polars as pl

from tweetstock_dagster.experiments import record
from tweetstock_dagster.experiments.recipes import Recipes, digest
from tweetstock_dagster.lake.columns import KEY
from tweetstock_dagster.lake.store import Lake

_PERIOD = {"first_session": pl.min("session"), "last_session": pl.max("session")}


def lakes_models(lake: Lake, evaluations: pl.DataFrame, forecasts: pl.DataFrame) -> None:
    """Stale fits were not made under today's settings, so only their forecasts identify them."""
    recipes, tests = Recipes(lake, "trained_models"), []
    for row in _tested(evaluations, "model", "target"):
        test = row | _of_values(_forecasts_of(forecasts, row)) | {"origin": lake.experiment}
        if not row["stale_fits"]:
            test |= recipes.of_model(row["name"], row["target"])
        tests.append(test)
    record.add(lake, "model", tests)


def lakes_signals(lake: Lake, tests: pl.DataFrame, by_session: pl.DataFrame) -> None:
    recipes = Recipes(lake, "signal_tests")
    shared = by_session.select(**_PERIOD).row(0, named=True) | {"origin": lake.experiment}
    rows = []
    for row in _tested(tests, "signal", "outcome"):
        figures = (f"{row[name] or 0:.7e}" for name in ("rows", "ic", "partial_ic", "effect"))
        result = {"result": digest(" ".join(figures))}
        rows.append(row | shared | result | recipes.of_signal(row["name"]))
    record.add(lake, "signal", rows)


def users_models(
    lake: Lake, evaluations: pl.DataFrame, forecasts: pl.DataFrame, origin: str
) -> None:
    tried, tests = _users_tries(lake), []
    for row in _tested(evaluations, "model", "target"):
        values = _forecasts_of(forecasts, row)
        earlier = _continued(tried.filter(kind="model"), values).get(row["target"])
        tests.append(row | _of_values(values) | {"origin": origin, "try_id": earlier})
    record.add(lake, "model", tests)


def users_signals(lake: Lake, tests: pl.DataFrame, signals: pl.DataFrame, origin: str) -> None:
    tried, rows = _users_tries(lake), []
    for (signal,), own in tests.group_by("signal", maintain_order=True):
        values = signals.select(*KEY, value=signals[signal].alias("value")).drop_nulls()
        values = values.cast({"value": pl.Float64})
        earlier = _continued(tried.filter(kind="signal"), values)
        shared = _of_values(values) | {"origin": origin}
        for row in _tested(own, "signal", "outcome"):
            rows.append(row | shared | {"try_id": earlier.get(row["target"])})
    record.add(lake, "signal", rows)


def _tested(results: pl.DataFrame, name: str, target: str) -> list[dict[str, Any]]:
    return results.drop_nulls("p_value").with_columns(name=name, target=target).to_dicts()


def _forecasts_of(forecasts: pl.DataFrame, row: dict[str, Any]) -> pl.DataFrame:
    """The model's and its twin's. No verdict rests on the SWN form."""
    own = forecasts.filter(model=row["name"], target=row["target"]).remove(features="swn")
    return own.select(*KEY, "features", value=pl.coalesce("^probability$", "^forecast$"))


def _of_values(values: pl.DataFrame) -> dict[str, Any]:
    """Their period, and a hash that neither their order nor a trip through a file changes."""
    text = values.sort(pl.all()).write_csv(float_scientific=True, float_precision=5)
    return values.select(**_PERIOD).row(0, named=True) | {"result": digest(text)}


def _users_tries(lake: Lake) -> pl.DataFrame:
    """The latest row of each try whose recipe the lake does not know."""
    tried = lake.read(record.TRIES.name).filter(pl.col("recipe").is_null())
    return tried.sort("tried_at").unique("try_id", keep="last")


def _continued(tried: pl.DataFrame, values: pl.DataFrame) -> dict[str, int]:
    """For each target, the try whose values these repeat over all its sessions."""
    found: dict[str, int] = {}
    for (first, last), tries in tried.group_by(list(_PERIOD)):
        then = values.filter(pl.col("session").is_between(first, last))
        same = tries.filter(result=_of_values(then)["result"])
        found |= dict(same.select("target", "try_id").rows())
    return found
