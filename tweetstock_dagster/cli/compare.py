"""`tweetstock compare`, `adopt` and `drop`."""

from typing import TYPE_CHECKING, Annotated

import typer

from tweetstock_dagster.api import trying
from tweetstock_dagster.cli.common import LakeOption, as_text, open_lake, print_table, say
from tweetstock_dagster.cli.output import Format, print_rows

if TYPE_CHECKING:
    import polars as pl

app = typer.Typer()
Name = Annotated[str, typer.Argument(help="The experiment, as `tweetstock compare` lists it.")]


@app.command()
def compare(
    signals: Annotated[
        bool, typer.Option("--signals", help="Compare the signal studies, and not the models.")
    ] = False,
    style: Annotated[
        Format, typer.Option("--format", help="csv and json give every row and figure.")
    ] = Format.table,
    lake: LakeOption = None,
) -> None:
    """Show the lake's results beside every experiment's, with all that was tried counted."""
    from tweetstock_dagster.experiments import comparing

    opened = open_lake(lake)
    rows = comparing.signals(opened) if signals else comparing.models(opened)
    if style is Format.table:
        _print_experiments(rows)
        _print_results(rows.drop_nulls("verdict"), signals)
    else:
        print_rows(rows.columns, rows.iter_rows(), style)
    for name, problem in rows.select("experiment", "problem").drop_nulls().rows():
        say(f"Warning, {name}: {problem}")
    if rows["experiment"].n_unique() == 1:
        say("There is no experiment yet. Start one with `tweetstock run --experiment NAME`.")


@app.command()
def adopt(name: Name, lake: LakeOption = None) -> None:
    """Make an experiment's settings the lake's own, with its fits and tables."""
    print(as_text(trying.adopt(open_lake(lake), name)))
    say("Next: `tweetstock run` renews the report, and whatever new data has left out of date.")


@app.command()
def drop(name: Name, lake: LakeOption = None) -> None:
    """Delete an experiment's settings and results. Its tries still count."""
    from tweetstock_dagster.experiments import shelf

    shelf.drop(open_lake(lake), name)
    print(f"Dropped {name}. Its tries still count.")


def _print_experiments(rows: pl.DataFrame) -> None:
    import polars as pl

    state = (
        pl.when(pl.col("problem").is_not_null())
        .then(pl.lit("cannot be read"))
        .when("out_of_date")
        .then(pl.lit("out of date"))
        .otherwise(pl.lit("up to date"))
    )
    shown = rows.select("experiment", "changed", results=state).unique(maintain_order=True)
    print_table(shown.columns, shown.iter_rows())


def _print_results(rows: pl.DataFrame, signals: bool) -> None:
    import polars as pl

    from tweetstock_dagster.evaluation.display import interval, rounded
    from tweetstock_dagster.experiments.comparing import OWN

    if rows.is_empty():
        return
    test = ["signal", "outcome"] if signals else ["model", "target"]
    scores = ["ic"] if signals else [n for n in ("accuracy", "auc", "r2") if rows[n].count()]
    figures = pl.struct(*scores, "rows", "verdict")
    own = figures.filter(pl.col("experiment") == OWN).first().over(test)
    repeats = (pl.col("experiment") != OWN) & figures.eq_missing(own)
    shown = rows.remove(repeats).sort(test, maintain_order=True)
    shown = shown.select(
        *test,
        "experiment",
        "^verdict(_vs_prices)?$",
        interval("difference"),
        *map(rounded, scores),
        pl.col("p_tries").map_elements("{:.2g}".format, return_dtype=pl.String),
    )
    print_table(shown.columns, shown.iter_rows())
    score = "IC" if signals else "AUC or R²"
    print(f"A difference is in {score}, from the lake's own on the same rows, with a 95% interval.")
    if len(shown) < len(rows):
        print("Rows that are the same as the lake's own are left out.")
    print(f"The verdicts are corrected for all {max(rows['tries'])} tries on these dates.")
    if lucky := (rows["verdict"] != rows["verdict_alone"]).sum():
        print(f"{lucky} would pass if the other tries were forgotten. Luck explains that.")
