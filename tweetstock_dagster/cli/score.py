"""`tweetstock score`."""

import sys
from pathlib import Path
from typing import TYPE_CHECKING, Annotated

import typer

from tweetstock_dagster.cli.common import LakeOption, say
from tweetstock_dagster.cli.output import FORMULA
from tweetstock_dagster.errors import UserError

if TYPE_CHECKING:
    import polars as pl

app = typer.Typer()


@app.command()
def score(
    file: Annotated[Path, typer.Argument(help="A CSV, JSON, xlsx or Parquet file.")],
    text_column: Annotated[
        str | None, typer.Option(help="The column to score, if its name is not a usual one.")
    ] = None,
    encoding: Annotated[str | None, typer.Option(help="The file's encoding, if not UTF-8.")] = None,
    by_ticker: Annotated[
        bool, typer.Option("--by-ticker", help="A row for each ticker named, with its own sswn.")
    ] = False,
    lake: LakeOption = None,
) -> None:
    """Print a file's rows as CSV with vader, swn and sswn added. Needs no lake."""
    import polars as pl

    from tweetstock_dagster.sentiment.attribution.tickers import scores_by_ticker
    from tweetstock_dagster.sentiment.lexicons import names_at, scorer_at, shipped_scorer
    from tweetstock_dagster.sentiment.scoring import score_texts
    from tweetstock_dagster.sources.files import read_table
    from tweetstock_dagster.sources.formats.unescape import clean_text
    from tweetstock_dagster.sources.options import Options

    mapped = {"text": text_column} if text_column else {}
    rows = read_table(file, Options(columns=mapped, encoding=encoding))
    sswn = scorer_at(lake)
    if lake and sswn is shipped_scorer("sswn"):
        say(f"{lake} has no lexicon yet, so this uses the shipped one.")
    texts = clean_text(_texts(rows, text_column, file))
    if by_ticker:
        scores = scores_by_ticker(texts, sswn, names_at(lake))
        if left_out := len(rows) - scores["row"].n_unique():
            say(f"{left_out:,} of {len(rows):,} rows name no ticker, and are left out.")
        rows, scores = rows[scores["row"]], scores.drop("row")
    else:
        scores = score_texts(texts, sswn)

    names = [_unused(name, rows) if name in scores.columns else name for name in rows.columns]
    rows.columns = pl.Series(names).str.replace(FORMULA, "'${1}").to_list()
    rows = rows.select(pl.all().str.replace(FORMULA, "'${1}"))
    sys.stdout.buffer.write(rows.hstack(scores).write_csv(float_scientific=False).encode())


def _texts(rows: pl.DataFrame, named: str | None, file: Path) -> pl.Series:
    """The named column; else what `ingest` takes for the text; else the only column."""
    import polars as pl

    from tweetstock_dagster.sources.files.table import Table
    from tweetstock_dagster.sources.formats.exports import Format, find_fields, plain, recognise
    from tweetstock_dagster.sources.formats.reading import Reading
    from tweetstock_dagster.sources.options import Options

    known = Format("posts")
    if named:
        exact = [c for c in rows.columns if c == named]
        fields = {"text": exact or [c for c in rows.columns if plain(c) == plain(named)][:1]}
    else:
        fields, known = find_fields(rows.columns, {}), recognise(rows.columns) or known
        if rows.width == 1 and "title" not in fields:
            fields["text"] = rows.columns
    reading = Reading(Table(rows, ""), fields, known, Options())
    parts = [reading.value(field) for field in ("title", "text") if fields.get(field)]
    if not parts:
        problem = f"no column {named!r}" if named else "no column that looks like text"
        raise UserError(
            f"{file} has {problem}. Name one with --text-column: {', '.join(rows.columns)}."
        )
    return rows.select(pl.concat_str(parts, separator="\n", ignore_nulls=True)).to_series()


def _unused(name: str, rows: pl.DataFrame) -> str:
    """A new name for the file's own column that is named like one of those added."""
    while name in rows.columns:
        name += "_input"
    return name
