"""`tweetstock status`."""

import typer

from tweetstock_dagster.api import status as survey
from tweetstock_dagster.cli.common import LakeOption, open_lake, print_table

app = typer.Typer()


@app.command()
def status(lake: LakeOption = None) -> None:
    """Show what the lake covers, what is out of date, which checks fail, and what to do next."""
    found = survey.status(open_lake(lake))
    for name, fact in found.facts.items():
        print(f"{name}: {fact}")
    if survey.UNMATCHED in found.facts:
        print("  To count one, ingest its prices, or add it to market.tickers or market.aliases.")
    if found.behind:
        print_table(["stage", "state"], found.behind.items(), "\nOut of date")
    if found.failures is not None and len(found.failures):
        print_table(found.failures.columns, found.failures.iter_rows(), "\nFailed checks")
    elif found.failures is not None:
        print("Failed checks: none")
    print(found.advice)
