"""The sensor and the schedules. They run whenever the daemon does."""

import time
from datetime import timedelta
from typing import Any

import dagster as dg

from tweetstock_dagster.engine import stamps
from tweetstock_dagster.engine.planner import Planner
from tweetstock_dagster.errors import UserError
from tweetstock_dagster.lake.store import Lake
from tweetstock_dagster.market.calendar import usual_close
from tweetstock_dagster.orchestration import jobs
from tweetstock_dagster.orchestration.instance import fail_dead_runs
from tweetstock_dagster.orchestration.partitions import TICKERS
from tweetstock_dagster.sources.ledger import extent, landing

_RETRY_SECONDS = 900


def landing_sensor(lake: Lake) -> dg.SensorDefinition:
    @dg.sensor(
        job=jobs.ingest_landing,
        minimum_interval_seconds=10,
        default_status=dg.DefaultSensorStatus.RUNNING,
    )
    def new_files(context: dg.SensorEvaluationContext) -> dg.RunRequest | dg.SkipReason:
        """Takes in fully written files from landing/, and registers new tickers."""
        try:
            now = Planner(Lake.open(lake.root)).lake
        except UserError as error:  # No run could load its job, so the files wait.
            return dg.SkipReason(str(error))
        context.instance.add_dynamic_partitions(TICKERS, extent.tracked(now))
        fail_dead_runs(now, context.instance)
        files = [(str(path), path.stat().st_mtime) for path in landing.arrivals(now)]
        if not files:
            return dg.SkipReason("Nothing new in landing/.")
        # The same files get one run, and another later only if that one died before taking them.
        return dg.RunRequest(f"{stamps.number(files)}-{time.time() // _RETRY_SECONDS:.0f}")

    return new_files


def schedules(lake: Lake) -> list[dg.ScheduleDefinition]:
    operations, close = lake.settings.operations, usual_close(lake.settings.market)
    refresh_at = close + timedelta(minutes=operations.refresh_minutes_after_close)

    def schedule(
        name: str, job: dg.JobDefinition, cron: str, **options: Any
    ) -> dg.ScheduleDefinition:
        try:
            return dg.ScheduleDefinition(
                name,
                job=job,
                cron_schedule=cron,
                execution_timezone=str(close.tzinfo),
                default_status=dg.DefaultScheduleStatus.RUNNING,
                description=job.description,
                **options,
            )
        except dg.DagsterInvalidDefinitionError:
            raise UserError(
                f"{cron!r} under [operations] is no cron expression. Write five fields, such as "
                '"0 6 * * 6" for Saturdays at 06:00.'
            ) from None

    def has_gaps(_: dg.ScheduleEvaluationContext) -> bool:
        planner = Planner(Lake.open(lake.root))
        daily = planner.catalog.select(**jobs.DAILY)
        return bool(planner.tickers or planner.span) and any(map(planner.is_behind, daily))

    weekdays = "1-5" if refresh_at.date() == close.date() else "2-6"
    return [
        schedule(
            "after_each_close",
            jobs.refresh,
            f"{refresh_at.minute} {refresh_at.hour} * * {weekdays}",
        ),
        schedule("fill_gaps", jobs.backfill, operations.backfill_cron, should_execute=has_gaps),
        schedule("weekly_training", jobs.training, operations.training_cron),
        schedule("weekly_cleanup", jobs.cleanup, operations.cleanup_cron),
    ]
