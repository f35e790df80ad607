"""How the issued forecasts did. No row of `predictions` counts: those are made again at will."""

from typing import Any

import polars as pl
from duckdb import DuckDBPyConnection

from tweetstock_dagster.desk import forecasts, outcomes
from tweetstock_dagster.evaluation import NO_EVIDENCE, TOO_LITTLE
from tweetstock_dagster.settings import Settings
from tweetstock_dagster.settings.evaluation import EvaluationSettings
from tweetstock_dagster.settings.targets import Target

AHEAD = "ahead"
ACCURACY, MEAN_ERROR = "accuracy", "mean error"
RULE = (
    "A forecast counts if it was issued before the exchange next traded: before the next open, for "
    "one from the close or the night. Of several, the last such one counts. An hourly forecast is "
    "always late, because its hour begins at its cutoff. The baseline is whichever naive rule did "
    "best on the same outcomes. Prices alone can beat it on volume and range, so being ahead does "
    "not show that posts help."
)
# Each naive rule's name, and its forecast in SQL.
_NAIVE_CALLS = {"always yes": "1", "always no": "0", "same as last": "coalesce(previous, 1)"}
_NAIVE_AMOUNTS = {"the usual": "0", "same as last": "coalesce(previous, 0)"}
_SCHEMA = pl.Schema(
    {
        **dict.fromkeys(("model", "target"), pl.String()),
        **dict.fromkeys(("counted", "late", "open", "sessions"), pl.Int64()),
        **dict.fromkeys(("first_session", "last_session"), pl.Date()),
        **dict.fromkeys(("measure", "baseline"), pl.String()),
        **dict.fromkeys(("score", "baseline_score"), pl.Float64()),
        **dict.fromkeys(("gain", "gain_low", "gain_high", "p_value"), pl.Float64()),
    }
)


def summary(connection: DuckDBPyConnection, settings: Settings) -> pl.DataFrame:
    """A row for each model and target that was ever issued.

    Each ticker and moment is `counted`, `late`, or `open`: on time, with no outcome in the lake.
    `gain` is above 0 where the model beat the baseline, and has a 95% interval. The verdict is
    corrected for the number of rows.
    """
    from tweetstock_dagster.evaluation.bootstrap import holm

    records = []
    spans = "select target, min(session), max(session) from issued_forecasts group by target"
    for target, first, last in connection.sql(spans).fetchall():
        about = settings.models.all_targets.get(target, Target(title=target))
        query = _by_session(settings, about, outcomes.query(connection, settings, target))
        days = connection.sql(query, params={"target": target, "first": first, "last": last}).pl()
        for (model,), rows in days.group_by("model"):
            figures = _judged(rows, about, settings.evaluation)
            records.append({"model": model, "target": target} | figures)
    p_holm = holm("p_value", pl.len())
    verdict = (
        pl.when(p_holm <= settings.evaluation.alpha)
        .then(pl.lit(AHEAD))
        .when(p_holm.is_not_null())
        .then(pl.lit(NO_EVIDENCE))
        .otherwise(pl.lit(TOO_LITTLE))
    )
    table = pl.DataFrame(records, _SCHEMA).sort("target", "model")
    return table.with_columns(verdict=verdict).drop("p_value")


def _naive(target: Target) -> dict[str, str]:
    return _NAIVE_AMOUNTS if target.is_continuous else _NAIVE_CALLS


def _by_session(settings: Settings, target: Target, settled: str) -> str:
    """Each model's counts in each session, and the sum of its errors and of each naive rule's."""
    from tweetstock_dagster.evaluation.metrics import THRESHOLD

    ours = "forecast" if target.is_continuous else f"(forecast >= {THRESHOLD})::int"
    errors = (
        f'sum(abs(outcome - {forecast})) filter (counts) as "{name}"'
        for name, forecast in {"errors": ours, **_naive(target)}.items()
    )
    return f"""
        with standing as (
            select {forecasts.QUESTION},
                arg_max(forecast, issued_at) filter (status = '{forecasts.ON_TIME}') as forecast
            from ({forecasts.issued(settings)}) where target = $target
            group by all
        ), paired as (
            select model, standing.session, forecast, outcome, previous,
                forecast is not null and outcome is not null as counts
            from standing
            left join (from ({settled}) where session between $first and $last) as known
                on known.ticker = standing.ticker and known.session = standing.session
                and known.hour is not distinct from standing.hour
        )
        select model, session,
            count(*) filter (counts) as counted,
            count(*) filter (forecast is null) as late,
            count(forecast) filter (outcome is null) as open,
            {", ".join(errors)}
        from paired group by model, session order by session
    """


def _judged(days: pl.DataFrame, target: Target, settings: EvaluationSettings) -> dict[str, Any]:
    record = days.select(pl.sum("counted", "late", "open")).row(0, named=True)
    days = days.filter(pl.col("counted") > 0)
    is_amount = target.is_continuous
    record |= {"sessions": days.height, "measure": MEAN_ERROR if is_amount else ACCURACY}
    if days.is_empty():
        return record
    means = days.select(pl.sum("errors", *_naive(target)) / record["counted"]).row(0, named=True)
    ours = means.pop("errors")
    baseline = min(means, key=means.__getitem__)
    return record | {
        "first_session": days["session"][0],
        "last_session": days["session"][-1],
        "score": ours if is_amount else 1 - ours,
        "baseline": baseline,
        "baseline_score": means[baseline] if is_amount else 1 - means[baseline],
        "gain": means[baseline] - ours,
        **_uncertainty(days, target, baseline, settings),
    }


def _uncertainty(
    days: pl.DataFrame, target: Target, baseline: str, settings: EvaluationSettings
) -> dict[str, float]:
    """Tickers move together, so a session is one observation, however many forecasts it has."""
    from scipy.special import stdtr, stdtrit

    from tweetstock_dagster.evaluation.bootstrap import sessions_needed
    from tweetstock_dagster.evaluation.study.inference import Estimate

    horizon = target.horizon
    if days.height < 8 * (horizon + 1):  # Two degrees of freedom.
        return {}

    def gain(rival: str) -> Estimate:
        """Its mean is the gain over all forecasts, so a session weighs as much as it has."""
        saved, counted = pl.col(rival) - pl.col("errors"), pl.col("counted")
        pooled = saved.sum() / counted.sum()
        by_session = days.select(pooled + (saved - pooled * counted) / counted.mean())
        return Estimate.of_mean(by_session.to_series().to_numpy(), horizon)

    gains = {rival: gain(rival) for rival in _naive(target)}
    best = gains[baseline]
    margin = float(stdtrit(best.freedom, 0.975)) * best.error
    found = {"gain_low": best.value - margin, "gain_high": best.value + margin}
    if days.height >= sessions_needed(horizon, settings):
        found["p_value"] = max(float(stdtr(each.freedom, -each.t)) for each in gains.values())
    return found
