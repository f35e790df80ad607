"""`tweetstock today`."""

import shutil
import sys
from datetime import UTC, datetime
from typing import TYPE_CHECKING, Annotated, Any

import typer

from tweetstock_dagster.cli.common import LakeOption, open_lake, say
from tweetstock_dagster.cli.output import Format, print_rows

if TYPE_CHECKING:
    import polars as pl

    from tweetstock_dagster.desk.today import Screen

app = typer.Typer()
# The table's parts in characters, and its surroundings in lines.
_FIGURES_WIDTH, _FORECAST_WIDTH, _TERMS_WIDTH = 56, 15, 30
_OTHER_LINES, _FEWEST_ROWS = 16, 10


@app.command()
def today(
    day: Annotated[
        datetime | None,
        typer.Option("--date", formats=["%Y-%m-%d"], help="A past session, as it was known then."),
    ] = None,
    style: Annotated[Format, typer.Option("--format", help="How to print rows.")] = Format.table,
    lake: LakeOption = None,
) -> None:
    """Rank the tickers by how unusual their attention and mood are, with the latest forecasts."""
    from tweetstock_dagster.desk import today as desk
    from tweetstock_dagster.desk.views import Views

    opened = open_lake(lake)
    with Views(opened).snapshot() as snapshot:
        screen = desk.screen(snapshot, day.date() if day else None, datetime.now(UTC))
        rows = desk.frame(snapshot, screen)
    tell = print if style is Format.table else say
    for reason in screen.stale:
        tell(f"Warning: {reason}")
    if rows.is_empty():
        tell("No ticker is tracked. Ingest prices, or name some tickers in market.tickers.")
    if style is Format.table:
        _print_table(screen, rows, screen.leading(opened))
        return
    if style is Format.csv:
        rows = _flat(rows, screen.forecasts)
    print_rows(rows.columns, rows.iter_rows(), style)


def _term_names() -> pl.Expr:
    """Such as "bullish: upgrade, +#%; bearish: puts"."""
    import polars as pl

    def side(name: str, sign: int) -> pl.Expr:
        term = pl.element().struct
        names = pl.col("terms").list.eval(term["term"].filter(term["weight"].sign() == sign))
        return pl.when(names.list.len() > 0).then(f"{name}: " + names.list.join(", "))

    sides = side("bullish", 1), side("bearish", -1)
    return pl.concat_str(sides, separator="; ", ignore_nulls=True).alias("terms")


def _flat(rows: pl.DataFrame, forecasts: pl.DataFrame) -> pl.DataFrame:
    """One value in a cell: each target and model gets columns of its own."""
    rows = rows.with_columns(_term_names()).drop("forecasts")
    for (target, model), some in forecasts.sort("target", "model").group_by(
        "target", "model", maintain_order=True
    ):
        name = f"{target}.{model}"
        details = {field: f"{name}.{field}" for field in ("cutoff", "issued_at", "has_skill")}
        columns = some.select("ticker", "forecast", *details).rename({"forecast": name} | details)
        rows = rows.join(columns, "ticker", "left", maintain_order="left")
    return rows


def _print_table(screen: Screen, rows: pl.DataFrame, leading: pl.DataFrame) -> None:
    """It fits a terminal, so that the warnings and the most unusual tickers stay in view."""
    state = ", in progress" if screen.in_progress else ""
    print(f"The session of {screen.period.session.day}{state}. {screen.scope}")
    width, height = shutil.get_terminal_size() if sys.stdout.isatty() else (10_000, 10_000)
    targets = leading["target"].unique(maintain_order=True).to_list()
    shown = targets[: max(1, (width - _FIGURES_WIDTH - _TERMS_WIDTH) // _FORECAST_WIDTH)]
    leading = leading.filter(leading["target"].is_in(shown))
    top = rows.head(max(_FEWEST_ROWS, height - _OTHER_LINES))
    table = _for_reading(top, leading, width - _FIGURES_WIDTH - _FORECAST_WIDTH * len(shown))
    print_rows(table.columns, table.iter_rows(), Format.table)
    _print_key(leading)
    if len(top) < len(rows) or shown != targets:
        print("This is what fits the window. A pipe, or --format csv, gives the rest.")


def _for_reading(rows: pl.DataFrame, leading: pl.DataFrame, room: int) -> pl.DataFrame:
    """`room` is the width that is left for the terms."""
    import polars as pl
    from rich.text import Text

    def terms(found: list[dict[str, Any]]) -> str:
        text = Text(" ".join(("▲" if each["weight"] > 0 else "▼") + each["term"] for each in found))
        text.truncate(max(room, 1), overflow="ellipsis")
        return text.plain

    table = rows.select(
        "ticker",
        _cells(rows["unusual"], ".1f"),
        "posts",
        _cells(rows["usual_posts"], ".1f").alias("usual"),
        _cells(rows["mood"], "+z.2f"),
        _cells(rows["change"], "+z.1%"),
    )
    for (target,), some in leading.group_by("target", maintain_order=True):
        cells = _cells(some["forecast"], "+z.3f" if some["is_continuous"][0] else ".0%")
        column = some.select("ticker", cells.alias(target))
        table = table.join(column, "ticker", "left", maintain_order="left")
    return table.with_columns(terms=pl.Series(map(terms, rows["terms"].to_list()), dtype=pl.String))


def _cells(values: pl.Series, form: str) -> pl.Series:
    import polars as pl

    cells = [None if value is None else format(value, form) for value in values]
    return pl.Series(values.name, cells, pl.String)


def _print_key(leading: pl.DataFrame) -> None:
    """Whose each column of forecasts is, and what it is worth."""
    from tweetstock_dagster.desk.forecasts import LATE
    from tweetstock_dagster.desk.staleness import clock

    print("`unusual` is in standard deviations. `tweetstock explore` leads to the posts.")
    if leading.is_empty():
        print("There are no forecasts for this session. `tweetstock run` trains the models.")
    if leading["is_continuous"].any():
        print("A forecast of volume or range is the log of its ratio to the usual.")
    for (target,), some in leading.group_by("target", maintain_order=True):
        last = some.sort("cutoff", "issued_at").row(-1, named=True)
        skill = "has shown skill" if last["has_skill"] else "has shown no skill"
        issue = f"issued {clock(last['issued_at'])}" if last["issued_at"] else "not issued"
        if last["status"] == LATE:
            issue += ", after the outcome began"
        print(f"{target}: {last['model']}, which {skill}. From {clock(last['cutoff'])}; {issue}.")
