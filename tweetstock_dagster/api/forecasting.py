"""The latest forecasts."""

from collections.abc import Sequence
from datetime import UTC, datetime
from typing import TYPE_CHECKING

from tweetstock_dagster.api import Say
from tweetstock_dagster.api.running import renew_report, update
from tweetstock_dagster.errors import FailedAlone, UserError

if TYPE_CHECKING:
    import polars as pl

    from tweetstock_dagster.lake.store import Lake

COLUMNS = (
    "ticker",
    "model",
    "target",
    "session",
    "probability",
    "stale_posts",
    "stale_prices",
    "cutoff",
    "fit_id",
    "forecast",
)


def predict(
    lake: Lake, say: Say, tickers: Sequence[str], models: Sequence[str]
) -> tuple[pl.DataFrame, FailedAlone | None]:
    """Each ticker's latest forecasts, which are put on record. Nothing is retrained.

    If a user's model fails, the others' forecasts are given, beside its error.
    """
    import polars as pl

    from tweetstock_dagster.engine.request import parse_models
    from tweetstock_dagster.lake.warehouse import publish
    from tweetstock_dagster.market.symbols import parse_ticker
    from tweetstock_dagster.sources.ledger import extent
    from tweetstock_dagster.training import issuing, latest

    if names := parse_models(models, lake):
        lake = lake.override({"models": {"names": names}})
    trained, failure = _with_forecasts(_trained(lake), say)

    rows = latest.forecasts(trained, datetime.now(UTC))
    wanted = [parse_ticker(name) for name in tickers]
    left_out = sorted(set(wanted or extent.tracked(lake)) - set(rows["ticker"]))
    if left_out:
        problem = (
            f"There is no forecast for {', '.join(left_out)}. A forecast needs a trained model, "
            "and prices from the lake's exchange within five sessions of the last post."
        )
        if rows.is_empty() and (span := extent.span(lake)):
            problem += f" That post belongs to {span.last}."
        if wanted or rows.is_empty():
            raise UserError(f"{problem} Check tickers and dates, or ingest more and run.")
        say(problem)
    if wanted:
        rows = rows.filter(pl.col("ticker").is_in(wanted))
    issuing.issue(lake, rows)
    publish(lake)
    if late := _count_late(lake, rows):
        say(
            f"{late:,} of these {len(rows):,} forecasts were issued after their outcome had begun. "
            "They are on record, but the track record leaves them out."
        )
    renew_report(lake, say)
    return rows.select(COLUMNS), failure


def _with_forecasts(lake: Lake, say: Say) -> tuple[Lake, FailedAlone | None]:
    """Renews the forecasts. A model that fails is left out, since its old ones are out of date."""
    from tweetstock_dagster.engine.planner import Planner

    try:
        update(lake, say, stages=["predictions"], skip=["trained_models"])
    except FailedAlone as failure:
        planner = Planner(lake)
        failed = set(planner.stale(planner.catalog.maker("predictions"))["key"])
        if not (names := [name for name in lake.settings.models.names if name not in failed]):
            raise
        return lake.override({"models": {"names": names}}), failure
    return lake, None


def _count_late(lake: Lake, rows: pl.DataFrame) -> int:
    from tweetstock_dagster.desk import forecasts

    with forecasts.connect(lake) as connection:
        standing = forecasts.latest(connection, lake.settings, datetime.now(UTC))
    late = standing.filter(status=forecasts.LATE)
    return len(rows.join(late, ["model", "target", "ticker", "cutoff"], "semi"))


def warnings(rows: pl.DataFrame) -> list[str]:
    return [
        f"Warning: stale {kind} for {stale} of {rows['ticker'].n_unique()} tickers."
        for kind in ("posts", "prices")
        if (stale := rows.filter(f"stale_{kind}")["ticker"].n_unique())
    ]


def _trained(lake: Lake) -> Lake:
    """The lake, with only those of its models that have a final fit."""
    from tweetstock_dagster.settings import targets
    from tweetstock_dagster.sources.ledger import extent
    from tweetstock_dagster.training import dataset, folds

    fits = lake.read("trained_models", ["model", "fold"])
    saved = set(fits.filter(fits["fold"].is_null())["model"])
    if names := [name for name in lake.settings.models.names if name in saved]:
        return lake.override({"models": {"names": names}})
    if extent.is_empty(lake):
        raise UserError(
            f"The lake in {lake.root} has no data. Add some with `tweetstock ingest`, or name "
            "another lake, such as the demo's with --lake demo_lake."
        )
    if None not in (lake.version("feature_panel"), lake.version("labels")):
        # Raises with how much is needed, if too little data is the reason.
        folds.split(dataset.load(lake), targets.DEFAULT, lake.settings)
    raise UserError("No model is trained yet. `tweetstock run` trains them, or says what it lacks.")
