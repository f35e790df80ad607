"""What the lake covers, what is out of date, which checks fail, and what to do next."""

from dataclasses import dataclass
from datetime import date
from typing import TYPE_CHECKING

if TYPE_CHECKING:
    import polars as pl

    from tweetstock_dagster.engine.planner import Planner
    from tweetstock_dagster.lake.store import Lake

UNMATCHED = "Most mentioned cashtags that match no ticker"
UNMATCHED_SHOWN = 8


@dataclass(frozen=True)
class Status:
    """`behind` has each stage that is out of date. An empty lake has no `failures`."""

    facts: dict[str, str]
    behind: dict[str, str]
    failures: pl.DataFrame | None
    advice: str

    def as_frame(self) -> pl.DataFrame:
        import polars as pl

        rows = [("fact", *fact) for fact in self.facts.items()]
        rows += [("out of date", *stage) for stage in self.behind.items()]
        for table, check, _, detail in () if self.failures is None else self.failures.rows():
            rows.append(("failed check", f"{table}.{check}", detail))
        rows.append(("advice", "Advice", self.advice))
        return pl.DataFrame(rows, ["kind", "name", "detail"], orient="row")


def status(lake: Lake) -> Status:
    from tweetstock_dagster.engine.planner import Planner
    from tweetstock_dagster.engine.quality.results import failing
    from tweetstock_dagster.lake.warehouse import publish

    publish(lake)
    planner = Planner(lake)
    facts = {"Lake": str(lake.results), "Tracked tickers": f"{len(planner.tickers):,}"}
    if not (planner.span or planner.tickers):
        return Status(facts, {}, None, "Next: `tweetstock ingest PATH` takes in posts and prices.")
    facts |= {
        "Posts": _coverage(lake, "raw_tweets", "created_at"),
        "Prices": _coverage(lake, "prices", "session"),
        "Forecasts": _coverage(lake, "predictions", "session"),
        "Rejected rows": f"{len(lake.read('rejected_rows', ['line'])):,}",
    }
    can_count = not lake.fault("session_tweets")
    if can_count and (unmatched := _unmatched_cashtags(lake, planner.tickers)):
        facts[UNMATCHED] = unmatched
    behind = planner.backlog()
    failures = failing(lake).select("table_name", "check_name", "blocking", "detail")
    return Status(facts, behind, failures, _advice(planner, behind, failures))


def _advice(planner: Planner, behind: dict[str, str], failures: pl.DataFrame) -> str:
    from tweetstock_dagster.sources.ledger import staging

    lake = planner.lake
    if lost := len(staging.lost(lake, staging.ledger(lake))):
        return f"Next: `tweetstock verify`. The staged rows of {lost:,} files are missing."
    if planner.span and planner.span.problem:
        return planner.span.problem
    if failures["blocking"].any():
        return "Next: fix the rows of the blocking checks, then `tweetstock run`."
    if not planner.span:
        return "Next: `tweetstock ingest PATH` with posts."
    if "prices" not in behind and not lake.files("prices"):
        return "Next: `tweetstock ingest PATH` with prices, which labels and models need."
    if behind:
        return "Next: `tweetstock run`."
    return f"Everything is up to date. Next: open {lake.results / 'report.html'}."


def _unmatched_cashtags(lake: Lake, tickers: tuple[str, ...]) -> str:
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


def _coverage(lake: Lake, table: str, column: str) -> str:
    import polars as pl

    if fault := lake.fault(table):
        return f"unknown: {fault}"
    day = pl.col(column).cast(pl.Date)
    query = lake.scan(table).select(pl.len(), first=day.min(), last=day.max())
    rows, first, last = query.collect().row(0)
    if not rows:
        return "none built yet"
    return f"{rows:,}, from {first} to {last} ({max(0, (date.today() - last).days):,} days ago)"
