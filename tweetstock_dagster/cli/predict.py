"""`tweetstock predict`."""

from datetime import UTC, datetime
from typing import TYPE_CHECKING, Annotated

import typer

from tweetstock_dagster.cli.common import LakeOption, open_lake, say, split_names, update
from tweetstock_dagster.cli.output import Format, print_rows
from tweetstock_dagster.errors import UserError

if TYPE_CHECKING:
    from tweetstock_dagster.lake.store import Lake

app = typer.Typer()
COLUMNS = (
    "ticker",
    "model",
    "target",
    "session",
    "probability",
    "stale_posts",
    "stale_prices",
    "cutoff",
    "fit_id",
    "forecast",
)


@app.command()
def predict(
    tickers: Annotated[str, typer.Option(help="Only these tickers, such as AAPL,MSFT.")] = "",
    models: Annotated[str, typer.Option(help="Only these models, such as elm,lstm.")] = "",
    style: Annotated[Format, typer.Option("--format", help="How to print rows.")] = Format.table,
    lake: LakeOption = None,
) -> None:
    """Forecast from each ticker's latest close, night and hour. Nothing is retrained."""
    import polars as pl

    from tweetstock_dagster.engine.request import parse_models
    from tweetstock_dagster.lake.warehouse import publish
    from tweetstock_dagster.market.symbols import parse_ticker
    from tweetstock_dagster.sources.ledger import extent
    from tweetstock_dagster.training import issuing, latest

    opened = open_lake(lake)
    if names := parse_models(split_names(models)):
        opened = opened.override({"models": {"names": names}})
    trained = _trained(opened)
    update(trained, stages=["predictions"], skip=["trained_models"])

    rows = latest.forecasts(trained, datetime.now(UTC))
    wanted = [parse_ticker(name) for name in split_names(tickers)]
    left_out = sorted(set(wanted or extent.tracked(opened)) - set(rows["ticker"]))
    if left_out:
        problem = (
            f"There is no forecast for {', '.join(left_out)}. A forecast needs a trained model, "
            "and prices from the lake's exchange within five sessions of the last post."
        )
        if rows.is_empty() and (span := extent.span(opened)):
            problem += f" That post belongs to {span.last}."
        if wanted or rows.is_empty():
            raise UserError(f"{problem} Check tickers and dates, or ingest more and run.")
        say(problem)
    if wanted:
        rows = rows.filter(pl.col("ticker").is_in(wanted))
    issuing.issue(opened, rows)
    publish(opened)
    say("Each row forecasts what follows its cutoff: the probability that its target is 1 (up).")
    if rows["forecast"].count():
        say("`forecast` is a return, or the log of volume or range relative to the usual.")
    print_rows(COLUMNS, rows.select(COLUMNS).iter_rows(), style)
    for kind in ("posts", "prices"):
        if stale := rows.filter(f"stale_{kind}")["ticker"].n_unique():
            say(f"Warning: stale {kind} for {stale} of {rows['ticker'].n_unique()} tickers.")


def _trained(lake: "Lake") -> "Lake":
    """The lake, with only those of its models that have a final fit."""
    from tweetstock_dagster.settings import targets
    from tweetstock_dagster.sources.ledger import extent
    from tweetstock_dagster.training import dataset, folds

    fits = lake.read("trained_models", ["model", "fold"])
    saved = set(fits.filter(fits["fold"].is_null())["model"])
    if names := [name for name in lake.settings.models.names if name in saved]:
        return lake.override({"models": {"names": names}})
    if extent.is_empty(lake):
        raise UserError(
            f"The lake in {lake.root} has no data. Add some with `tweetstock ingest`, or name "
            "another lake, such as the demo's with --lake demo_lake."
        )
    if None not in (lake.version("feature_panel"), lake.version("labels")):
        # Raises with how much is needed, if too little data is the reason.
        folds.split(dataset.load(lake), targets.DEFAULT, lake.settings)
    raise UserError("No model is trained yet. `tweetstock run` trains them, or says what it lacks.")
