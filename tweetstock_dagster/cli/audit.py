"""`tweetstock audit`."""

from typing import TYPE_CHECKING, Annotated

import typer

from tweetstock_dagster.cli.common import (
    LakeOption,
    open_lake,
    print_table,
    say,
    split_names,
    update,
)
from tweetstock_dagster.errors import UserError

if TYPE_CHECKING:
    from tweetstock_dagster.lake.store import Lake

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
    if models and not stocknet_split:
        raise UserError("--models goes with --stocknet-split. The audit has models of its own.")
    opened = open_lake(lake)
    if names := split_names(models):
        opened = opened.override({"models": {"names": names}})
    update(opened, stages=["stocknet_split" if stocknet_split else "leakage_audit"])
    (_print_split if stocknet_split else _print_audit)(opened)


def _print_audit(lake: "Lake") -> None:
    from tweetstock_dagster.evaluation.display import interval, rounded

    leaks, planted = lake.read("leakage_audit"), lake.read("planted_signals")
    if leaks.is_empty() and planted.is_empty():
        raise UserError(
            "The lake has too few sessions to audit. Add more posts, and prices for the same "
            "days, with `tweetstock ingest PATH`."
        )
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


def _print_split(lake: "Lake") -> None:
    from tweetstock_dagster.evaluation.display import interval

    split = lake.read("stocknet_split")
    if split.is_empty():
        raise UserError(
            "The standard split needs posts and prices from before August 2015, and from October "
            "to December 2015. Get StockNet with `tweetstock fetch stocknet`, and ingest it."
        )
    titles = {"filtered": "Without moves from -0.5% to +0.55%, as published", "all": "All days"}
    for sample, title in titles.items():
        table = split.filter(sample=sample).select(
            "model", "source", "rows", interval("accuracy"), interval("mcc")
        )
        print_table(table.columns, table.iter_rows(), title)
