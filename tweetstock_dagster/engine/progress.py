"""What the run loop tells whoever watches it."""

import time
from collections.abc import Callable

from tweetstock_dagster.engine.commit import Commit, Outcome
from tweetstock_dagster.engine.stage import Scope, Stage
from tweetstock_dagster.pulse import Pulse

Say = Callable[[str], None]


class Progress:
    """Says a line for each scope that is made. Dagster's recorder extends it."""

    def __init__(self, say: Say = lambda message: None) -> None:
        self.say = self._say_first = say
        self._started = 0.0
        self._note: object = None

    def removed(self, stage: Stage) -> None:
        self.say(f"{stage.name}: removed the rows that no longer have a source")

    def started(self, stage: Stage, scope: Scope) -> None:
        self._started = time.perf_counter()
        if stage.slow:
            self.say(f"{label(stage, scope)}: started")

    def pulse(self, stage: Stage, scope: Scope) -> Pulse:
        """It speaks from another thread, so not through a `say` that has been replaced."""
        return Pulse(self._say_first, f"{label(stage, scope)}: still running")

    def committed(self, stage: Stage, commit: Commit) -> None:
        if commit.output.unfinished:
            self._say_note(commit.output.metadata.get("note"))

    def finished(self, stage: Stage, scope: Scope, outcome: Outcome) -> None:
        rows = f"{outcome.rows[stage.assets[0]]:,} rows in " if stage.tables else ""
        self.say(f"{label(stage, scope)}: {rows}{time.perf_counter() - self._started:.1f} s")
        self._say_note(outcome.metadata.get("note"))
        for check, detail in outcome.warnings.items():
            self.say(f"  Warning, {check}: {detail}")

    def _say_note(self, note: object) -> None:
        # Every model gives the same reason for not training.
        if note and note != self._note:
            self._note = note
            self.say(f"  {note}")


def label(stage: Stage, scope: Scope) -> str:
    return f"{stage.name} ({scope})" if str(scope) else stage.name
