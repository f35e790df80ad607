"""`tweetstock verify`."""

from typing import TYPE_CHECKING, Annotated

import typer

from tweetstock_dagster.cli.common import LakeOption, as_text, open_lake, say, update
from tweetstock_dagster.errors import UserError

if TYPE_CHECKING:
    from tweetstock_dagster.lake.store import Lake

app = typer.Typer()


@app.command()
def verify(
    repair: Annotated[
        bool, typer.Option("--repair", help="Rebuild what can be, and name the files to ingest.")
    ] = False,
    lake: LakeOption = None,
) -> None:
    """Read every file of the lake, and check it against the ledger."""
    from tweetstock_dagster.engine.verification import findings

    opened = open_lake(lake)
    if repair:
        _repair(opened)
    found = []
    for finding in findings(opened):
        found.append(finding)
        print(as_text(f"{finding.problem}."))
    if not found:
        print("The lake is sound.")
    elif any(finding.mend for finding in found):
        say("Next: `tweetstock verify --repair`.")
    else:
        say("Next: `tweetstock ingest` those files. If one is gone, `ingest --undo` it.")
    raise typer.Exit(1 if found else 0)


def _repair(lake: "Lake") -> None:
    from tweetstock_dagster.engine.verification import findings

    stages = {}
    for finding in findings(lake):
        if finding.mend:
            finding.mend()
            print(as_text(f"Repairing: {finding.problem}."))
        if finding.stage:
            stages[finding.stage.name] = finding.stage
    for name in [name for name, stage in stages.items() if stage.step is None]:
        say(f"{name} runs on request: `tweetstock run --only {name}` makes it again.")
        del stages[name]
    if stages:
        try:
            update(lake, stages=list(stages))
        except UserError as error:
            say(f"Not all could be made again: {error}")
            if all(finding.mend for finding in findings(lake)):
                raise typer.Exit(1) from None
