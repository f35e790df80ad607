"""Finds the damage in a lake, and mends it."""

from typing import TYPE_CHECKING

from tweetstock_dagster.api import Say
from tweetstock_dagster.api.running import update
from tweetstock_dagster.errors import UserError
from tweetstock_dagster.pulse import Pulse

if TYPE_CHECKING:
    from tweetstock_dagster.engine.verification import Finding
    from tweetstock_dagster.lake.store import Lake


def verify(lake: Lake, say: Say) -> list[Finding]:
    from tweetstock_dagster.engine.verification import findings

    with Pulse(say, "Reading the lake's files"):
        return list(findings(lake))


def repair(lake: Lake, say: Say, mended: Say) -> None:
    """Rebuilds what can be rebuilt, and tells `mended` of each problem that it takes on."""
    from tweetstock_dagster.engine.verification import findings

    stages = {}
    with Pulse(say, "Reading the lake's files"):
        # Each is mended as it is found, because the search goes on to read it.
        for finding in findings(lake):
            if finding.mend:
                finding.mend()
                mended(f"Repairing: {finding.problem}.")
            if finding.stage:
                stages[finding.stage.name] = finding.stage
    for name in [name for name, stage in stages.items() if stage.step is None]:
        say(f"{name} runs on request: `tweetstock run --only {name}` makes it again.")
        del stages[name]
    if stages:
        try:
            update(lake, say, stages=list(stages))
        except UserError as error:
            problem = f"Not all could be made again: {error}"
            # If files are still to be ingested, that is the cause, and `verify` names them.
            if all(finding.mend for finding in verify(lake, say)):
                raise UserError(problem) from None
            say(problem)
