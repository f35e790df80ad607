"""A line for each stage that a command runs."""

import time
from collections.abc import Callable

from tweetstock_dagster.engine.execute import Outcome
from tweetstock_dagster.engine.stage import Scope, Stage

Say = Callable[[str], None]


class Progress:
    def __init__(self, say: Say) -> None:
        self.stages: list[str] = []
        self.emptied: list[str] = []
        self.errors: dict[str, str] = {}
        self._say = say
        self._started = 0.0
        self._note = None

    def start(self, stage: Stage, scope: Scope) -> None:
        self._started = time.perf_counter()
        if stage.slow:
            self._say(f"{_label(stage, scope)}: started")

    def removed(self, stage: Stage) -> None:
        self.emptied.append(stage.name)
        self._say(f"{stage.name}: removed the rows that no longer have a source")

    def fail(self, stage: Stage, error: Exception) -> None:
        self.errors[stage.name] = str(error)

    def finish(self, stage: Stage, scope: Scope, outcome: Outcome) -> None:
        if stage.name not in self.stages:
            self.stages.append(stage.name)
        rows = f"{outcome.rows[stage.assets[0]]:,} rows in " if stage.tables else ""
        self._say(f"{_label(stage, scope)}: {rows}{time.perf_counter() - self._started:.1f} s")
        # Every model gives the same reason for not training.
        if (note := outcome.metadata.get("note")) and note != self._note:
            self._note = note
            self._say(f"  {note}")
        for (_, check), problem in outcome.problems.items():
            self._say(f"  Warning, {check}: {problem}")


def _label(stage: Stage, scope: Scope) -> str:
    return f"{stage.name} ({scope})" if str(scope) else stage.name
