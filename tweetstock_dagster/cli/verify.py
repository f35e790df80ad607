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
    opened = open_lake(lake)
    if repair:
        mending.repair(opened, say, lambda line: print(as_text(line)))
    found = mending.verify(opened, say)
    for finding in found:
        print(as_text(f"{finding.problem}."))
    if not found:
        print("The lake is sound.")
    elif any(finding.mend for finding in found):
        say("Next: `tweetstock verify --repair`.")
    else:
        say("Next: do as each line says. If a file to ingest is gone, `ingest --undo` it.")
    raise typer.Exit(1 if found else 0)
