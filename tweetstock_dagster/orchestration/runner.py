"""Runs the loop for a command or a program, and loads Dagster only if it has to be told."""

from collections.abc import Callable, Collection
from contextlib import ExitStack

from tweetstock_dagster.engine.cleanup import keep_tidy
from tweetstock_dagster.engine.commit import Commit, Outcome
from tweetstock_dagster.engine.execute import build
from tweetstock_dagster.engine.progress import Progress, Say
from tweetstock_dagster.engine.request import Request
from tweetstock_dagster.engine.stage import Scope, Stage, Step
from tweetstock_dagster.lake import dagster_home
from tweetstock_dagster.lake.store import Lake
from tweetstock_dagster.lake.warehouse import publish


def run(
    lake: Lake,
    until: Step | None = None,
    stages: Collection[str] = (),
    force: bool = False,
    request: Request | None = None,
    skip: Collection[str] = (),
    say: Say = lambda message: None,
) -> list[str]:
    """As `build`, and shown in Dagster as a run of the job `run` if anything is computed."""
    asked = request or Request()
    if deleted := keep_tidy(lake):
        say(f"Deleted {deleted:,} superseded files and old logs.")

    def begin() -> Progress:
        from tweetstock_dagster.orchestration import command

        config = command.config(lake, until, stages, force, asked, skip)
        return stack.enter_context(command.recording(lake, config, say))

    with ExitStack() as stack:
        watcher = _OnDemand(say, begin)
        try:
            ran = build(
                lake, until, stages, skip=skip, force=force, request=asked, progress=watcher
            )
        finally:
            publish(lake)
    # Rows may have been removed, or an asset wiped in the UI.
    if not watcher.has_begun and (ran or not dagster_home.is_as_left(lake.root)):
        from tweetstock_dagster.orchestration import command

        command.show(lake)
    dagster_home.note_as_left(lake.root)
    return ran


class _OnDemand(Progress):
    """Hands over to the watcher that `begin` gives, when the first scope is started."""

    def __init__(self, say: Say, begin: Callable[[], Progress]) -> None:
        super().__init__(say)
        self._begin = begin
        self._watcher: Progress | None = None

    @property
    def has_begun(self) -> bool:
        return self._watcher is not None

    def started(self, stage: Stage, scope: Scope) -> None:
        if self._watcher is None:
            self._watcher = self._begin()
            self.say = self._watcher.say
        self._watcher.started(stage, scope)

    def committed(self, stage: Stage, commit: Commit) -> None:
        if self._watcher:
            self._watcher.committed(stage, commit)

    def finished(self, stage: Stage, scope: Scope, outcome: Outcome) -> None:
        if self._watcher:
            self._watcher.finished(stage, scope, outcome)
