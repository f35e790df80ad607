"""Runs the loop for a command, in this process, and shows it in Dagster as a run of `run`."""

import uuid
from collections.abc import Collection
from contextlib import ExitStack

import dagster as dg

from tweetstock_dagster.engine.execute import build
from tweetstock_dagster.engine.progress import Say
from tweetstock_dagster.engine.request import Request
from tweetstock_dagster.engine.stage import Step
from tweetstock_dagster.lake.store import Lake
from tweetstock_dagster.orchestration import internals, jobs
from tweetstock_dagster.orchestration.instance import (
    LOCATION,
    fail_dead_runs,
    open_instance,
    showing_life,
)
from tweetstock_dagster.orchestration.recorder import Recorder
from tweetstock_dagster.orchestration.resources import changed_settings

_STOPPED = (dg.DagsterRunStatus.CANCELING, dg.DagsterRunStatus.CANCELED)


def run(
    lake: Lake,
    until: Step | None = None,
    stages: Collection[str] = (),
    force: bool = False,
    request: Request | None = None,
    skip: Collection[str] = (),
    say: Say = lambda message: None,
) -> list[str]:
    """As `build`. When there is nothing to compute, no run is recorded."""
    request, run_id = request or Request(), str(uuid.uuid4())
    options = jobs.RunOptions(
        until=until,
        only=list(stages),
        skip=list(skip),
        force=force,
        tickers=list(request.tickers),
        models=list(request.models),
        first_day=str(request.first) if request.first else None,
        last_day=str(request.last) if request.last else None,
    )

    def begin() -> internals.RunStep:
        config = {
            "ops": {jobs.run_assets.name: {"config": options.model_dump(exclude_defaults=True)}},
            "resources": {"lake": {"config": changed_settings(lake)}},
        }
        any_lake = dg.ResourceDefinition(lambda _: lake, config_schema=dg.Permissive())
        job = jobs.run.with_top_level_resources({"lake": any_lake})
        stack.enter_context(showing_life(lake, run_id))
        return stack.enter_context(internals.recorded_run(instance, job, LOCATION, run_id, config))

    def tell(message: str) -> None:
        say(message)
        if recorder.step:
            instance.handle_new_event(recorder.step.line(message))
            recorded = instance.get_run_by_id(run_id)
            if recorded and recorded.status in _STOPPED:
                say("The run was terminated in the Dagster UI.")
                raise KeyboardInterrupt

    with open_instance(lake) as instance, ExitStack() as stack:
        fail_dead_runs(lake, instance)
        recorder = Recorder(lake, instance, tell, begin)
        with recorder.watching():
            return build(
                lake, until, stages, skip=skip, force=force, request=request, progress=recorder
            )
