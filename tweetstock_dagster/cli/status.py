"""`tweetstock status`."""

from typing import TYPE_CHECKING

import typer

from tweetstock_dagster.cli.common import LakeOption, open_lake, print_table

if TYPE_CHECKING:
    from tweetstock_dagster.lake.store import Lake

app = typer.Typer()

UNMATCHED_SHOWN = 8


@app.command()
def status(lake: LakeOption = None) -> None:
    """Show what the lake covers, what is out of date, which checks fail, and what to do next."""
    from tweetstock_dagster.engine.planner import Planner
    from tweetstock_dagster.engine.quality.results import failing
    from tweetstock_dagster.lake.warehouse import publish
    from tweetstock_dagster.sources.ledger import staging

    opened = open_lake(lake)
    publish(opened)
    planner = Planner(opened)
    print(f"Lake: {opened.root}")
    print(f"Tracked tickers: {len(planner.tickers):,}")
    if not (planner.span or planner.tickers):
        print("Next: `tweetstock ingest PATH` takes in posts and prices.")
        return
    for name, table, column in (
        ("Posts", "raw_tweets", "created_at"),
        ("Prices", "prices", "session"),
        ("Forecasts", "predictions", "session"),
    ):
        print(f"{name}: {_coverage(opened, table, column)}")
    print(f"Rejected rows: {len(opened.read('rejected_rows', ['line'])):,}")
    can_count = not opened.fault("session_tweets")
    if can_count and (unmatched := _unmatched_cashtags(opened, planner.tickers)):
        print(f"Most mentioned cashtags that match no ticker: {unmatched}")
        print("  To count one, ingest its prices, or add it to market.tickers or market.aliases.")

    behind = planner.backlog()
    if behind:
        print_table(["stage", "state"], behind.items(), "\nOut of date")
    failures = failing(opened).select("table_name", "check_name", "blocking", "detail")
    if len(failures):
        print_table(failures.columns, failures.iter_rows(), "\nFailed checks")
    else:
        print("Failed checks: none")

    if lost := len(staging.lost(opened, staging.ledger(opened))):
        print(f"Next: `tweetstock verify`. The staged rows of {lost:,} files are missing.")
    elif planner.span and planner.span.problem:
        print(planner.span.problem)
    elif failures["blocking"].any():
        print("Next: fix the rows of the blocking checks, then `tweetstock run`.")
    elif not planner.span:
        print("Next: `tweetstock ingest PATH` with posts.")
    elif "prices" not in behind and not opened.files("prices"):
        print("Next: `tweetstock ingest PATH` with prices, which labels and models need.")
    elif behind:
        print("Next: `tweetstock run`.")
    else:
        print(f"Everything is up to date. Next: open {opened.root / 'report.html'}.")


def _unmatched_cashtags(lake: "Lake", tickers: tuple[str, ...]) -> str:
    import polars as pl

    counts = (
        lake.scan("session_tweets")
        .filter(pl.col("matched_by") == "cashtag")
        .group_by("ticker")
        .len()
        .remove(pl.col("ticker").is_in(tickers))
        .sort("len", "ticker", descending=[True, False])
        .head(UNMATCHED_SHOWN)
    )
    return ", ".join(f"${symbol} ({posts:,})" for symbol, posts in counts.collect().rows())


def _coverage(lake: "Lake", table: str, column: str) -> str:
    from datetime import date

    import polars as pl

    if fault := lake.fault(table):
        return f"unknown: {fault}"
    day = pl.col(column).cast(pl.Date)
    query = lake.scan(table).select(pl.len(), first=day.min(), last=day.max())
    rows, first, last = query.collect().row(0)
    if not rows:
        return "none built yet"
    return f"{rows:,}, from {first} to {last} ({max(0, (date.today() - last).days):,} days ago)"
