"""Judges a user's own forecasts."""

from contextlib import suppress
from typing import TYPE_CHECKING

from tweetstock_dagster.api import Say, frames
from tweetstock_dagster.api.running import update
from tweetstock_dagster.errors import TooLittleData, UserError

if TYPE_CHECKING:
    import polars as pl

    from tweetstock_dagster.lake.store import Lake

NO_TWIN = (
    "Prices alone could forecast too few of its sessions to be compared with it. "
    "Ingest prices from further back."
)


def evaluate(
    lake: Lake, say: Say, given: frames.Given, target: str, date_order: str | None
) -> pl.DataFrame:
    """Rows shaped like `evaluations`, whose `caveat` says if one looks like a leak."""
    import polars as pl

    from tweetstock_dagster.evaluation import own_forecasts, own_rows
    from tweetstock_dagster.evaluation.verdicts import judge
    from tweetstock_dagster.experiments import tries
    from tweetstock_dagster.market import calendar
    from tweetstock_dagster.settings import targets
    from tweetstock_dagster.stages.evidence.evaluations import EVALUATIONS
    from tweetstock_dagster.training import hours, outcomes

    models = lake.settings.models
    known = targets.BY_NAME | {name: models.target(name) for name in models.listed_targets}
    forecasts = own_forecasts.parse(
        frames.read(given), frames.stem(given), target, date_order, known
    )
    moments = forecasts["target"].replace_strict({name: t.moment for name, t in known.items()})
    update(lake, say, stages=[*_tables(set(moments)), *models.target_tables])
    sessions, zone = lake.read("sessions"), calendar.zone(lake.settings.market)
    for moment in ("close", "pre_open"):
        own_rows.refuse_late(
            forecasts.filter(moments == moment), sessions, zone, moment, date_order
        )

    daily = outcomes.daily(lake)
    hourly = hours.outcomes(lake) if "hour" in moments else daily.clear()
    if len(unknown := own_forecasts.unmatched(forecasts, daily, hourly, known)):
        example = f"such as {unknown['ticker'][0]} on {unknown['session'][0]}"
        if len(unknown) == len(forecasts):
            raise UserError(
                f"The lake knows the outcome of no row, {example}. Add prices for those sessions "
                "and the ones after them with `tweetstock ingest PATH`."
            )
        say(f"Left out {len(unknown):,} of {len(forecasts):,} rows with no outcome, {example}.")

    rivalled = pl.concat([forecasts, *_twins(lake, forecasts)], how="diagonal")
    settings = lake.settings.evaluation
    found = judge(rivalled, daily, settings, hourly=hourly, nests_twin=False, defined=known)
    rows = _marked(lake, EVALUATIONS.from_records(found.verdicts))
    return tries.count_forecasts(lake, rows, forecasts, frames.origin(given))


def _tables(moments: set[str]) -> list[str]:
    from tweetstock_dagster.training import outcomes, panels

    return list(panels.TABLES if "hour" in moments else (*outcomes.TABLES, "price_features"))


def _twins(lake: Lake, forecasts: pl.DataFrame) -> list[pl.DataFrame]:
    """Rows of our price model, for each continuous forecast that brings no rival of its own."""
    import polars as pl

    from tweetstock_dagster.training import price_twin

    has_rival = (pl.col("features") == "prices").any().over("model", "target")
    alone = forecasts.filter(~has_rival, pl.col("forecast").is_not_null())
    twins = []
    for (target,), rows in alone.group_by("target"):
        days = rows["session"].sort()
        with suppress(TooLittleData):
            twin = price_twin.forecasts(lake, target, days[0], days[-1]).drop("fold")
            pairs = rows.select("model", "target", features=pl.lit("prices")).unique()
            twins.append(pairs.join(twin, how="cross"))
    return twins


def _marked(lake: Lake, rows: pl.DataFrame) -> pl.DataFrame:
    """Prices alone beat the naive baselines on volume and range, so no twin means no verdict."""
    import polars as pl

    from tweetstock_dagster.evaluation import TOO_LITTLE, plausibility

    has_test = pl.col("p_value").is_not_null()
    no_twin = pl.col("r2").is_not_null() & has_test & pl.col("p_value_vs_prices").is_null()
    leaks = plausibility.forecast_leaks(lake.synthetic)
    return rows.with_columns(
        pl.when(~no_twin).then(pl.col("p_value", "p_holm")),
        verdict=pl.when(no_twin).then(pl.lit(TOO_LITTLE)).otherwise("verdict"),
        reason=pl.when(no_twin).then(pl.lit(NO_TWIN)).otherwise("reason"),
        caveat=pl.when(leaks).then(pl.lit(plausibility.LEAK)),
    )
