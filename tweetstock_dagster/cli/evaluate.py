"""`tweetstock evaluate`."""

from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Literal

import typer

from tweetstock_dagster.api.running import update
from tweetstock_dagster.cli.common import LakeOption, open_lake, say
from tweetstock_dagster.cli.output import Format, print_rows
from tweetstock_dagster.errors import UserError

if TYPE_CHECKING:
    import polars as pl

app = typer.Typer()


@app.command()
def evaluate(
    file: Annotated[
        Path,
        typer.Argument(
            help="A table of ticker, session and probability (or forecast, for a continuous "
            "target), and optionally model and target. "
            "A row is made at its session's cutoff, and forecasts what follows.",
            exists=True,
            dir_okay=False,
        ),
    ],
    target: Annotated[str, typer.Option(help="For rows that name none.")] = "direction_1d",
    date_order: Annotated[
        Literal["dmy", "mdy", "ymd"] | None, typer.Option(help="For dates like 03/04/2021.")
    ] = None,
    style: Annotated[
        Format, typer.Option("--format", help="csv and json give every figure.")
    ] = Format.table,
    lake: LakeOption = None,
) -> None:
    """Judge a file of your own forecasts against the lake's prices, by the models' rules."""
    from tweetstock_dagster.evaluation import metrics, own_forecasts
    from tweetstock_dagster.settings import targets
    from tweetstock_dagster.sources.files import read_table
    from tweetstock_dagster.stages.evidence import evaluations
    from tweetstock_dagster.training import outcomes

    forecasts = own_forecasts.parse(read_table(file), file.stem, target, date_order)
    opened = open_lake(lake)
    update(opened, say, stages=outcomes.TABLES)
    labels = outcomes.daily(opened)
    if len(unknown := own_forecasts.unmatched(forecasts, labels)):
        example = f"such as {unknown['ticker'][0]} on {unknown['session'][0]}"
        if len(unknown) == len(forecasts):
            raise UserError(
                f"The lake knows the outcome of no row, {example}. Add prices for those sessions "
                "and the ones after them with `tweetstock ingest PATH`."
            )
        say(f"Left out {len(unknown):,} of {len(forecasts):,} rows with no outcome, {example}.")

    found = evaluations.evaluate(forecasts, labels, opened.settings.evaluation, nests_twin=False)
    table = found["evaluations"]
    shown = _headlines(table) if style is Format.table else table
    print_rows(shown.columns, shown.iter_rows(), style)
    directions = table.filter(table["target"].is_in(targets.DIRECTIONS))
    if not opened.synthetic and (directions["auc_low"] > metrics.PLAUSIBLE_AUC).any():
        say("On real prices, so high a score is usually a leak. Check what each row could see.")


def _headlines(table: "pl.DataFrame") -> "pl.DataFrame":
    from tweetstock_dagster.evaluation.display import interval, rounded

    scores = [interval(name) for name in ("accuracy", "mcc", "auc")]
    if table["r2"].count():
        scores.append(rounded("r2"))
    verdicts = ["verdict"]
    if table["prices_auc"].count() or table["prices_r2"].count():
        verdicts.append("verdict_vs_prices")
    return table.select("model", "target", "rows", *scores, *verdicts, "reason")
