"""`tweetstock audit`."""

from typing import TYPE_CHECKING, Annotated

import typer

from tweetstock_dagster.api import trials
from tweetstock_dagster.api.arguments import as_names
from tweetstock_dagster.cli.common import LakeOption, open_lake, print_table, say

if TYPE_CHECKING:
    import polars as pl

app = typer.Typer()


@app.command()
def audit(
    stocknet_split: Annotated[
        bool,
        typer.Option(
            "--stocknet-split",
            help="Instead, test the models on StockNet's standard split, beside published figures.",
        ),
    ] = False,
    models: Annotated[
        str, typer.Option(help="With --stocknet-split: only these models, such as elm,lstm.")
    ] = "",
    lake: LakeOption = None,
) -> None:
    """Show how much of each paper's score is leakage, and what signal this data could reveal."""
    opened = open_lake(lake)
    rows = trials.audit(opened, say, stocknet_split, as_names(models))
    if stocknet_split:
        _print_split(rows)
    else:
        _print_audit(rows, opened.read("planted_signals"))


def _print_audit(leaks: pl.DataFrame, planted: pl.DataFrame) -> None:
    from tweetstock_dagster.evaluation.display import interval, rounded

    for (model,), rows in leaks.group_by("model", maintain_order=True):
        table = rows.select(
            "protocol",
            "variant",
            interval("accuracy"),
            majority=rounded("majority_accuracy"),
            published=rounded("published_accuracy"),
            description="description",
        )
        title = f"The {rows['paper'][0].upper()} paper ({model}). These are not results."
        print_table(table.columns, table.iter_rows(), title)
    if planted.is_empty():
        say("No signal was planted: the lake has too few sessions for a verdict.")
    else:
        table = planted.select("planted_accuracy", rounded("accuracy"), "detected", "trials")
        print_table(table.columns, table.iter_rows(), "Signals planted in this lake")


def _print_split(split: pl.DataFrame) -> None:
    from tweetstock_dagster.evaluation.display import interval

    titles = {"filtered": "Without moves from -0.5% to +0.55%, as published", "all": "All days"}
    for sample, title in titles.items():
        table = split.filter(sample=sample).select(
            "model", "source", "rows", interval("accuracy"), interval("mcc")
        )
        print_table(table.columns, table.iter_rows(), title)
