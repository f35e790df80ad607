"""The sensor and the schedules. They run whenever the daemon does."""

import time
from collections.abc import Callable
from datetime import UTC, date, datetime, timedelta
from statistics import mode

import dagster as dg
import polars as pl

from tweetstock_dagster.engine import stamps
from tweetstock_dagster.engine.planner import Planner
from tweetstock_dagster.errors import UserError
from tweetstock_dagster.lake.columns import BEFORE_OPEN
from tweetstock_dagster.lake.store import Lake
from tweetstock_dagster.market import calendar
from tweetstock_dagster.orchestration import jobs
from tweetstock_dagster.orchestration.instance import fail_dead_runs
from tweetstock_dagster.orchestration.mirror import Mirror
from tweetstock_dagster.sources.ledger import landing

_RETRY_SECONDS = 900
_DAY = timedelta(days=1)
# A minute after the pre-open moment, by when its last posts can be polled.
_REFRESH_BEFORE_OPEN = BEFORE_OPEN - timedelta(minutes=1)
# Gives the reason not to run at a time, if there is one.
Objection = Callable[[Planner, datetime], str | None]


def landing_sensor(lake: Lake) -> dg.SensorDefinition:
    @dg.sensor(
        job=jobs.ingest_landing,
        minimum_interval_seconds=10,
        default_status=dg.DefaultSensorStatus.RUNNING,
    )
    def new_files(context: dg.SensorEvaluationContext) -> dg.RunRequest | dg.SkipReason:
        """Takes in fully written files from landing/, and shows what is out of date."""
        try:
            now = Lake.open(lake.root)
            fail_dead_runs(now, context.instance)
            Mirror(lake.root, context.instance).update()
        except UserError as error:  # No run could load its job, so the files wait.
            return dg.SkipReason(str(error))
        files = [(str(path), path.stat().st_mtime) for path in landing.arrivals(now)]
        if not files:
            return dg.SkipReason("Nothing new in landing/.")
        # The same files get one run, and another later only if that one died before taking them.
        return dg.RunRequest(f"{stamps.number(files)}-{time.time() // _RETRY_SECONDS:.0f}")

    return new_files


def schedules(lake: Lake) -> list[dg.ScheduleDefinition]:
    operations, close = lake.settings.operations, calendar.usual_close(lake.settings.market)

    def schedule(
        name: str, job: dg.JobDefinition, cron: str, objection: Objection | None = None
    ) -> dg.ScheduleDefinition:
        def tick(context: dg.ScheduleEvaluationContext) -> dg.RunRequest | dg.SkipReason:
            try:
                planner = Planner(Lake.open(lake.root))
                reason = objection(planner, _time_of(context)) if objection else None
            except UserError as error:
                reason = str(error)
            return dg.SkipReason(reason) if reason else dg.RunRequest()

        try:
            return dg.ScheduleDefinition(
                name,
                job=job,
                cron_schedule=cron,
                execution_fn=tick,
                execution_timezone=str(close.tzinfo),
                default_status=dg.DefaultScheduleStatus.RUNNING,
                description=job.description,
            )
        except dg.DagsterInvalidDefinitionError:
            raise UserError(
                f"{cron!r} under [operations] is no cron expression. Write five fields, such as "
                '"0 6 * * 6" for Saturdays at 06:00.'
            ) from None

    after_close = timedelta(minutes=operations.refresh_minutes_after_close)
    evening = _refresh_cron(lake, "closes_at", close, after_close)
    morning = _refresh_cron(lake, "opens_at", _usual_open(lake, close), -_REFRESH_BEFORE_OPEN)
    return [
        schedule("before_each_open", jobs.refresh, morning, _no_open),
        schedule("after_each_close", jobs.refresh, evening, _no_session),
        schedule("fill_gaps", jobs.backfill, operations.backfill_cron, _no_gaps),
        schedule("weekly_training", jobs.training, operations.training_cron),
        schedule("weekly_cleanup", jobs.cleanup, operations.cleanup_cron),
    ]


def _time_of(context: dg.ScheduleEvaluationContext) -> datetime:
    try:
        return context.scheduled_execution_time
    except dg.DagsterError:  # A tick that is tried by hand may have no time.
        return datetime.now(UTC)


def _usual_open(lake: Lake, close: datetime) -> datetime:
    """An open at the commonest hour of the weeks around a close, in its time zone."""
    day = close.date()
    sessions = calendar.sessions(lake.settings.market, day - 45 * _DAY, day + 45 * _DAY)
    opens: list[datetime] = sessions["opens_at"].dt.convert_time_zone(str(close.tzinfo)).to_list()
    hour = mode(opening.time() for opening in opens)
    return next(opening for opening in opens if opening.time() == hour)


def _refresh_cron(lake: Lake, event: str, usual: datetime, delay: timedelta) -> str:
    """A `delay` from the `usual` open or close, on each day of the week that ever has one."""
    at = usual + delay
    today = date.today()
    sessions = calendar.sessions(lake.settings.market, today - 365 * _DAY, today + 365 * _DAY)
    weekdays = sessions[event].dt.convert_time_zone(str(usual.tzinfo)).dt.weekday()
    # A calendar that has run out gets a tick every day, which says so.
    days = sorted(set((weekdays + (at.date() - usual.date()).days) % 7)) or list(range(7))
    if days[0] < days[-1] == days[0] + len(days) - 1:
        return f"{at.minute} {at.hour} * * {days[0]}-{days[-1]}"
    return f"{at.minute} {at.hour} * * {','.join(map(str, days))}"


def _no_session(planner: Planner, now: datetime) -> str | None:
    market, day = planner.lake.settings.market, now.date()
    sessions = calendar.sessions(market, day - 3 * _DAY, day + _DAY)
    now = now.astimezone(UTC)
    if len(sessions.filter(pl.col("closes_at").is_between(now - _DAY, now, closed="right"))):
        return None
    if problem := calendar.shortfall(market, day, day):
        return problem
    return f"No session of {market.exchange} has closed in the last 24 hours."


def _no_open(planner: Planner, now: datetime) -> str | None:
    market, models = planner.lake.settings.market, planner.lake.settings.models
    wanted = (target for model in models.names for target in models.targets_of(model))
    if not any(models.target(target).moment == "pre_open" for target in wanted):
        return "No model forecasts a target before the open."
    day, now = now.date(), now.astimezone(UTC)
    sessions = calendar.sessions(market, day - _DAY, day + 2 * _DAY)
    if len(sessions.filter(pl.col("opens_at").is_between(now, now + BEFORE_OPEN))):
        return None
    return (
        calendar.shortfall(market, day, day) or f"No session of {market.exchange} is about to open."
    )


def _no_gaps(planner: Planner, now: datetime) -> str | None:
    if not (planner.tickers or planner.span):
        return "The lake has no data yet."
    if any(map(planner.is_behind, planner.catalog.select(**jobs.DAILY))):
        return None
    return "Features and forecasts are up to date."
