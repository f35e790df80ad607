"""`tweetstock verify`."""

from typing import Annotated

import typer

from tweetstock_dagster.api import mending
from tweetstock_dagster.cli.common import LakeOption, as_text, open_lake, say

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
        mending.repair(opened, say, lambda line: print(as_text(line)))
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
