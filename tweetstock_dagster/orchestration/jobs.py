"""Named jobs. Each is one step, so that re-executing it looks at files and sources afresh."""

from collections.abc import Callable, Iterator
from typing import Any

import dagster as dg
from pydantic import Field

from tweetstock_dagster.engine.cleanup import clean_up
from tweetstock_dagster.engine.execute import build, renew_pages
from tweetstock_dagster.engine.request import parse_request
from tweetstock_dagster.errors import UserError
from tweetstock_dagster.orchestration.assets import TRAINING_POOL
from tweetstock_dagster.orchestration.recorder import Recorder, plain_failures
from tweetstock_dagster.pulse import Pulse
from tweetstock_dagster.sources import live
from tweetstock_dagster.sources.ledger import landing
from tweetstock_dagster.training import issuing

# What is kept current between trainings: the features, and forecasts from the saved fits.
DAILY: dict[str, Any] = {"until": "features", "stages": ["predictions"], "skip": ["trained_models"]}
# Takes in new data, and gives what could not be taken in, so that the rest is still updated.
Intake = Callable[[dg.OpExecutionContext], Iterator[str]]


class Selection(dg.Config):
    tickers: list[str] = Field([], description="Only these tickers. Empty means all.")
    models: list[str] = Field([], description="Only these models. Empty means all.")
    first_day: str | None = Field(None, description="The first day, as YYYY-MM-DD.")
    last_day: str | None = Field(None, description="The last day, as YYYY-MM-DD.")


class RunOptions(Selection):
    until: str | None = Field(None, description="The last step, as in `tweetstock run`.")
    only: list[str] = Field([], description="Only these assets, and what they need.")
    skip: list[str] = Field([], description="Stages to leave as they are.")
    force: bool = Field(False, description="Recompute the `only` assets even if they are fresh.")


def _take_in_landing(context: dg.OpExecutionContext) -> Iterator[str]:
    summary = landing.take_in(context.resources.lake, context.log.info)
    context.log.info("\n".join(summary.lines()) or "Nothing has arrived in landing/.")
    yield from (f"{name}: {reason}" for name, reason, _ in summary.failed)


def _poll(context: dg.OpExecutionContext) -> Iterator[str]:
    for name in live.SOURCES:
        try:
            with Pulse(context.log.info, f"Polling {name}"):
                polled = getattr(context.resources, name).poll(context.resources.lake)
        except (live.TransientError, UserError) as error:
            yield f"{name}: {error}"
            continue
        if polled:
            counts = f"{name}: {polled.posts} posts, {polled.prices} bars."
            context.log.info(" ".join([counts, *polled.notes]))
            yield from (f"{name}: {item} failed. {why}" for item, why in polled.failed.items())


def _update(context: dg.OpExecutionContext, config: Selection, issues: bool, **what: Any) -> None:
    lake, request = parse_request(
        context.resources.lake, config.tickers, config.models, config.first_day, config.last_day
    )
    with Recorder.of(context, lake) as recorder:
        failure = None
        try:
            if not build(lake, request=request, progress=recorder, **what):
                context.log.info("Nothing to do: all that was asked for is up to date.")
        except UserError as error:
            failure = error  # A broken SQL model, say, need not have stopped the forecasts.
        if issues:
            if count := issuing.issue(lake):
                context.log.info(f"Issued {count:,} forecasts.")
            renew_pages(lake, recorder)
        if failure:
            raise failure


def _update_job(
    name: str, about: str, *intakes: Intake, issues: bool = False, **what: Any
) -> dg.JobDefinition:
    """With `issues`, it ends by adding the present forecasts to the record and the report."""

    @dg.op(
        name=f"{name}_assets",
        description=about,
        required_resource_keys={"lake", *(live.SOURCES if _poll in intakes else ())},
        pool=None if what == DAILY else TRAINING_POOL,
    )
    def update(context: dg.OpExecutionContext, config: Selection) -> None:
        with plain_failures():
            problems = [problem for intake in intakes for problem in intake(context)]
            for problem in problems:
                context.log.error(problem)
            _update(context, config, issues, **what)
            if problems:
                raise UserError(f"The rest is up to date, but: {' '.join(problems)}")

    @dg.job(name=name, description=about)
    def job() -> None:
        update()

    return job


@dg.op(required_resource_keys={"lake"})
def run_assets(context: dg.OpExecutionContext, config: RunOptions) -> None:
    with plain_failures():
        _update(
            context,
            config,
            issues=False,
            until=config.until,
            stages=config.only,
            skip=config.skip,
            force=config.force,
        )


@dg.job
def run() -> None:
    """Does what `tweetstock run` does. The commands' runs are listed here."""
    run_assets()


@dg.op(required_resource_keys={"lake"})
def delete_old_files(context: dg.OpExecutionContext) -> None:
    context.log.info(f"Deleted {clean_up(context.resources.lake)} superseded files and logs.")


@dg.job
def cleanup() -> None:
    """Deletes the table versions that are older than the grace period, and old runs' logs."""
    delete_old_files()


ingest_landing = _update_job(
    "ingest_landing",
    "Takes in landing/, then updates features and forecasts.",
    _take_in_landing,
    issues=True,
    **DAILY,
)
refresh = _update_job(
    "refresh",
    "Polls the live sources and landing/, then updates features and forecasts. Trains nothing.",
    _take_in_landing,
    _poll,
    issues=True,
    **DAILY,
)
backfill = _update_job(
    "backfill", "Fills the partitions that are missing, failed or stale.", issues=True, **DAILY
)
training = _update_job(
    "training", "Retrains, evaluates and writes the report.", issues=True, until="report"
)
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
    run,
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
        description="Recomputes daily sentiment for the chosen partitions, and any stale inputs.",
    ),
    dg.define_asset_job(
        "backfill_by_date",
        ["raw_tweets", "clean_tweets", "tweet_sentiment", "feed_sessions", "session_tweets"],
        description="Recomputes the posts of the chosen dates.",
    ),
)
