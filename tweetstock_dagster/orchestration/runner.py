"""Materialises what is out of date through Dagster, in this process and with no daemon."""

import sys
import time
from collections.abc import Callable, Collection, Iterator
from contextlib import contextmanager

import dagster as dg
from filelock import Timeout

from tweetstock_dagster.errors import UserError
from tweetstock_dagster.lake.store import Lake
from tweetstock_dagster.lake.warehouse import publish
from tweetstock_dagster.orchestration.assets import STAGE_TAG, stage_asset
from tweetstock_dagster.orchestration.instance import fail_dead_runs, open_instance
from tweetstock_dagster.orchestration.partitions import Partitions, register_tickers
from tweetstock_dagster.pipeline.execute import drop_orphans
from tweetstock_dagster.pipeline.planner import Planner
from tweetstock_dagster.pipeline.request import Request
from tweetstock_dagster.pipeline.stage import Stage, Step

_QUIET = {"loggers": {"console": {"config": {"log_level": "CRITICAL"}}}}


def _to_stderr(message: str) -> None:
    print(message, file=sys.stderr, flush=True)


def run(
    lake: Lake,
    until: Step | None = None,
    stages: Collection[str] = (),
    force: bool = False,
    request: Request | None = None,
    skip: Collection[str] = (),
    say: Callable[[str], None] = _to_stderr,
) -> list[str]:
    """Brings the stages up to a step, and the named ones, up to date. Returns those that ran.

    Each stage is planned when its inputs are done, so one whose inputs came out unchanged is left.
    """
    planner, ran = Planner(lake), []
    forced = {planner.catalog.maker(name).name for name in stages} if force else set()
    selection = planner.catalog.select(until or (None if stages else "report"), stages)
    partitions = Partitions(planner)
    with open_instance(lake) as instance:
        fail_dead_runs(lake, instance)
        tickers = register_tickers(instance, planner.tickers)
        try:
            for stage in (stage for stage in selection if stage.name not in skip):
                with _turn(lake, stage, say):
                    drop_orphans(planner, stage)
                    for scope in planner.work(stage, request or Request(), stage.name in forced):
                        if stage.is_slow:
                            # Analysts need not wait for a slow stage to see what is done.
                            publish(lake)
                        asset = stage_asset(planner, partitions, stage)
                        for tags in partitions.ranges(stage, scope, tickers):
                            _launch(lake, instance, stage, asset, tags, say)
                        ran.append(stage.name)
        finally:
            publish(lake)
    return list(dict.fromkeys(ran))


@contextmanager
def _turn(lake: Lake, stage: Stage, say: Callable[[str], None]) -> Iterator[None]:
    """One process at a time works on a stage, so the second finds the work done."""
    lock = lake.lock(f"stage-{stage.name}")
    try:
        held = lock.acquire(timeout=1)
    except Timeout:
        say(f"Waiting for another run to finish {stage.name}.")
        held = lock.acquire()
    with held:
        yield


def _launch(
    lake: Lake,
    instance: dg.DagsterInstance,
    stage: Stage,
    asset: dg.AssetsDefinition,
    tags: dict[str, str],
    say: Callable[[str], None],
) -> None:
    label = f"{stage.name} {' to '.join(dict.fromkeys(tags.values()))}".strip()
    if stage.is_slow:
        say(f"{label}: started")
    started = time.perf_counter()
    job = dg.define_asset_job(f"run_{stage.name}", selection=[asset])
    definitions = dg.Definitions(assets=[asset], jobs=[job], resources={"lake": lake})
    try:
        result = definitions.resolve_job_def(job.name).execute_in_process(
            _QUIET, instance, tags={**tags, STAGE_TAG: stage.name}
        )
    except dg.Failure as failure:
        raise UserError(failure.description) from None
    made = result.asset_materializations_for_node(stage.name)
    facts = next(m.metadata for m in made if m.asset_key.to_user_string() == stage.assets[0])
    rows = f"{facts['rows_written'].value:,} rows in " if "rows_written" in facts else ""
    say(f"{label}: {rows}{time.perf_counter() - started:.1f} s")
    if "note" in facts and facts["note"].value:
        say(f"  {facts['note'].value}")
    for check in result.get_asset_check_evaluations():
        if not check.passed:
            say(f"  Warning, {check.check_name}: {check.description}")
