"""Named jobs. They ask the planner what is out of date, and start an asset run for each part."""

from collections.abc import Sequence
from typing import Any

import dagster as dg
from pydantic import Field

from tweetstock_dagster.engine.cleanup import clean_up
from tweetstock_dagster.engine.request import parse_request
from tweetstock_dagster.errors import UserError
from tweetstock_dagster.orchestration import runner
from tweetstock_dagster.orchestration.assets import TRAINING_POOL
from tweetstock_dagster.sources import live
from tweetstock_dagster.sources.ledger import landing

# What is kept current between trainings: the features, and forecasts from the saved fits.
DAILY: dict[str, Any] = {"until": "features", "stages": ["predictions"], "skip": ["trained_models"]}
_RETRIES = 3


class Selection(dg.Config):
    tickers: list[str] = Field([], description="Only these tickers. Empty means all.")
    models: list[str] = Field([], description="Only these models. Empty means all.")
    first_day: str | None = Field(None, description="The first day, as YYYY-MM-DD.")
    last_day: str | None = Field(None, description="The last day, as YYYY-MM-DD.")


@dg.op(required_resource_keys={"lake"})
def take_in_landing(context: dg.OpExecutionContext) -> list[str]:
    """Ingests what has arrived in `landing/`. Returns what could not be read."""
    summary = landing.take_in(context.resources.lake)
    context.log.info("\n".join(summary.lines()) or "Nothing has arrived.")
    return [f"{name}: {reason}" for name, reason, _ in summary.failed]


def _poll(name: str) -> dg.OpDefinition:
    @dg.op(name=f"poll_{name}", required_resource_keys={"lake", name})
    def poll(context: dg.OpExecutionContext) -> list[str]:
        """Fetches what is new. Returns what failed, so that the rest is still refreshed."""
        try:
            summary = getattr(context.resources, name).poll(context.resources.lake)
        except (live.TransientError, UserError) as error:
            if isinstance(error, live.TransientError) and context.retry_number < _RETRIES:
                raise dg.RetryRequested(_RETRIES, 30 * 2**context.retry_number) from error
            return [f"{name}: {error}"]
        if summary is None:
            return []
        context.log.info(
            " ".join([f"{summary.posts} posts, {summary.prices} bars.", *summary.notes])
        )
        return [f"{name}: {item} failed. {reason}" for item, reason in summary.failed.items()]

    return poll


def _update_job(
    name: str, about: str, intake: Sequence[dg.OpDefinition] = (), **what: Any
) -> dg.JobDefinition:
    @dg.op(
        name=f"{name}_assets",
        description=about,
        required_resource_keys={"lake"},
        ins={"problems": dg.In(default_value=[])},
        pool=None if what == DAILY else TRAINING_POOL,
    )
    def update(
        context: dg.OpExecutionContext, config: Selection, problems: list[list[str]]
    ) -> None:
        try:
            lake, request = parse_request(
                context.resources.lake,
                config.tickers,
                config.models,
                config.first_day,
                config.last_day,
            )
            runner.run(lake, request=request, say=context.log.info, **what)
        except UserError as error:
            raise dg.Failure(str(error), allow_retries=False) from error
        if failed := [problem for group in problems for problem in group]:
            raise dg.Failure(f"The rest is up to date, but: {' '.join(failed)}")

    @dg.job(name=name, description=about)
    def job() -> None:
        update([op() for op in intake]) if intake else update()

    return job


@dg.op(required_resource_keys={"lake"})
def delete_old_files(context: dg.OpExecutionContext) -> None:
    context.log.info(f"Deleted {clean_up(context.resources.lake)} superseded table files.")


@dg.job
def cleanup() -> None:
    """Deletes the table versions that are older than the grace period."""
    delete_old_files()


ingest_landing = _update_job(
    "ingest_landing",
    "Takes in landing/, then updates features and forecasts.",
    [take_in_landing],
    **DAILY,
)
refresh = _update_job(
    "refresh",
    "Polls the live sources and landing/, then updates features and forecasts. Trains nothing.",
    [take_in_landing, *map(_poll, live.SOURCES)],
    **DAILY,
)
backfill = _update_job(
    "backfill", "Fills the partitions that are missing, failed or stale.", **DAILY
)
training = _update_job("training", "Retrains, evaluates and writes the report.", until="report")
tuning = _update_job(
    "tuning", "Runs the LSTM's sweeps and grid.", stages=["tuning_trials"], force=True
)
audit = _update_job("audit", "Measures leakage in the papers' protocols.", stages=["leakage_audit"])
studies = _update_job(
    "studies",
    "Forecasts the next close, and classifies the labelled posts.",
    stages=["next_close", "post_classification"],
)

JOBS = (
    ingest_landing,
    refresh,
    backfill,
    training,
    tuning,
    audit,
    studies,
    cleanup,
    dg.define_asset_job(
        "backfill_by_ticker_and_date",
        ["daily_sentiment"],
        description="Recomputes daily sentiment for the chosen partitions, and any missing inputs.",
    ),
    dg.define_asset_job(
        "backfill_by_date",
        ["raw_tweets", "clean_tweets", "tweet_sentiment", "feed_sessions", "session_tweets"],
        description="Recomputes the posts of the chosen dates.",
    ),
)
