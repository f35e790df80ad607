"""The run loop, for commands, jobs, the UI and tests: plan, compute, check and commit."""

from collections.abc import Collection, Iterator
from contextlib import contextmanager
from functools import partial

import polars as pl
from filelock import Timeout

from tweetstock_dagster.engine import borrowing, orphans
from tweetstock_dagster.engine.catalog import Catalog
from tweetstock_dagster.engine.commit import CheckFailed, Committer, Outcome
from tweetstock_dagster.engine.pieces import divide
from tweetstock_dagster.engine.planner import Planner, in_scope
from tweetstock_dagster.engine.progress import Progress
from tweetstock_dagster.engine.quality import results
from tweetstock_dagster.engine.request import Request
from tweetstock_dagster.engine.stage import Output, Scope, Stage, Step
from tweetstock_dagster.engine.stamps import CELL
from tweetstock_dagster.errors import FailedAlone, UserError
from tweetstock_dagster.lake.store import Lake
from tweetstock_dagster.parallel import map_tasks

__all__ = ["CheckFailed", "build", "materialize", "renew_pages"]


def build(
    lake: Lake,
    until: Step | None = None,
    stages: Collection[str] = (),
    *,
    skip: Collection[str] = (),
    force: bool = False,
    request: Request | None = None,
    progress: Progress | None = None,
) -> list[str]:
    """Brings the stages up to a step, and the named ones, up to date. Returns those that ran.

    With `force`, the named stages are computed even if they are fresh. A stage that fails stops
    only those that read it, and a user's model stops nothing. The errors are raised at the end.
    A study that runs on request also renews the pages.
    """
    planner, progress = Planner(lake), progress or Progress()
    catalog = planner.catalog
    selection = catalog.select(until, stages, skip)
    forced = {catalog.maker(name).name for name in stages} if force else set()
    requests = planner.requests(selection, request or Request())
    errors: list[UserError] = []
    failed: set[str] = set()
    ran: list[str] = []
    orphans.drop_removed(planner)
    passed_again: set[str] = set()
    for stage in selection:
        if stage.despite_failures:  # It shows when the tables were checked.
            _note_checked(lake, passed_again)
        force = stage.name in forced
        try:
            # A stage is planned when its turn comes, so that unchanged inputs cause no work.
            with _turn(lake, stage, progress):
                if lake.experiment and not catalog.is_stopped_by(failed, stage):
                    borrowing.borrow(planner, stage, lake.all_results())
                dropped = orphans.drop_orphans(planner, stage)
                if dropped:
                    progress.removed(stage)
                scopes = []
                if not catalog.is_stopped_by(failed, stage):
                    scopes = planner.work(stage, requests[stage.name], force)
                for scope in scopes:
                    with _alone(stage, errors):
                        materialize(
                            planner, stage, scope, progress, force=force, passed_again=passed_again
                        )
            if dropped or scopes:
                ran.append(stage.name)
        except UserError as error:
            errors.append(error)
            failed.add(stage.name)
    _note_checked(lake, passed_again)
    if any(stage.step is None for stage in selection):
        ran += renew_pages(lake, progress, skip=[*skip, *(stage.name for stage in selection)])
    if errors:
        raise _together(errors, ran)
    return ran


def renew_pages(
    lake: Lake, progress: Progress | None = None, skip: Collection[str] = ()
) -> list[str]:
    """Brings the pages that were written before up to date, from the tables as they stand.

    They follow the saved settings, so that one command's options do not end up in them.
    """
    saved = Lake.open(lake.results)
    stages = Catalog(saved).stages
    pages = [
        name
        for name, stage in stages.items()
        if stage.despite_failures
        and name not in skip
        and any((saved.results / file).exists() for file in stage.files)
    ]
    if not pages:
        return []
    return build(saved, stages=pages, skip=stages.keys() - pages, progress=progress)


def _note_checked(lake: Lake, tables: set[str]) -> None:
    if tables:
        results.note_checked(lake, tables)
        tables.clear()


def _together(errors: list[UserError], ran: list[str]) -> UserError:
    message = "\n".join(dict.fromkeys(map(str, errors)))
    if all(isinstance(error, FailedAlone) for error in errors):
        joined: UserError = FailedAlone(message, ran)
    elif len(errors) == 1:
        return errors[0]
    else:
        joined = UserError(message)
    joined.__cause__ = errors[0]
    return joined


@contextmanager
def _alone(stage: Stage, errors: list[UserError]) -> Iterator[None]:
    """A user's model that fails is noted, and the stage goes on to the next model."""
    try:
        yield
    except FailedAlone as error:
        if stage.key_column != "model":
            raise
        errors.append(error)


@contextmanager
def _turn(lake: Lake, stage: Stage, progress: Progress) -> Iterator[None]:
    """One process at a time works on a stage or an experiment, so the second finds it done."""
    lock = lake.lock(f"experiment-{lake.experiment}" if lake.experiment else f"stage-{stage.name}")
    try:
        held = lock.acquire(timeout=1)
    except Timeout:
        progress.say(f"Waiting for another run ({stage.name}).")
        held = lock.acquire()
    with held:
        yield


def materialize(
    planner: Planner,
    stage: Stage,
    scope: Scope,
    progress: Progress | None = None,
    *,
    force: bool = True,
    passed_again: set[str] | None = None,
) -> Outcome:
    """Computes one scope of a stage from its inputs as they are, a piece at a time.

    Without `force`, it leaves out the days before the first stale one and after the last.
    """
    lake, progress = planner.lake, progress or Progress()
    progress.started(stage, scope)
    # Taken before any input is read: if one changes meanwhile, the result counts as stale.
    cells = in_scope(planner.expected(stage, scope.keys), scope)
    if stage.dated and not force:
        stale = cells.join(planner.made(stage), on=[*CELL, "inputs"], how="anti")["day"].sort()
        if len(stale):
            cells = in_scope(cells, Scope(first=stale[0], last=stale[-1]))
    pieces = list(divide(lake, stage, cells))
    compute = partial(stage.compute, lake)
    if stage.dated and (len(pieces) > 1 or lake.settings.operations.dask_address):
        outputs = map_tasks(compute, pieces, lake.settings, threads=2)
    else:
        outputs = (compute(piece) for piece in pieces)
    with progress.pulse(stage, scope), Committer(lake, stage, passed_again) as committer:
        for piece, result in zip(pieces, outputs, strict=True):
            own = in_scope(cells, piece).filter(pl.col("key").is_in(piece.keys))
            for output in [result] if isinstance(result, Output) else result:
                progress.committed(stage, committer.commit(piece, own, output))
    progress.finished(stage, scope, committer.outcome)
    return committer.outcome
