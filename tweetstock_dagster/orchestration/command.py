"""A command's work as a run of the job `run`, which the UI can follow, stop and re-execute."""

import uuid
from collections.abc import Collection, Iterator
from contextlib import contextmanager
from typing import Any

import dagster as dg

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
from tweetstock_dagster.orchestration.mirror import Mirror
from tweetstock_dagster.orchestration.recorder import Recorder
from tweetstock_dagster.orchestration.resources import config_of

_STOPPED = (dg.DagsterRunStatus.CANCELING, dg.DagsterRunStatus.CANCELED)


def config(
    lake: Lake,
    until: Step | None,
    stages: Collection[str],
    force: bool,
    request: Request,
    skip: Collection[str],
) -> dict[str, Any]:
    """The run config with which the job does the same."""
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
    return {
        "ops": {jobs.run_assets.name: {"config": options.model_dump(exclude_defaults=True)}},
        "resources": {"lake": {"config": config_of(lake)}},
    }


@contextmanager
def recording(lake: Lake, run_config: dict[str, Any], say: Say) -> Iterator[Recorder]:
    run_id = str(uuid.uuid4())
    this_lake = dg.ResourceDefinition(lambda _: lake, config_schema=dg.Permissive())
    job = jobs.run.with_top_level_resources({"lake": this_lake})

    def tell(message: str) -> None:
        say(message)
        instance.handle_new_event(step.line(message))
        run = instance.get_run_by_id(run_id)
        if run and run.status in _STOPPED:
            say("The run was terminated in the Dagster UI.")
            raise KeyboardInterrupt

    with open_instance(lake) as instance, showing_life(lake, run_id):
        fail_dead_runs(lake, instance)
        with (
            internals.recorded_run(instance, job, LOCATION, run_id, run_config) as step,
            Recorder(lake, instance, step, tell) as recorder,
        ):
            yield recorder


def show(lake: Lake) -> None:
    """Brings the lake's own instance into line with the lake."""
    with open_instance(lake) as instance:
        fail_dead_runs(lake, instance)
        Mirror(lake.root, instance).update()
