"""`tweetstock sql`."""

import csv
import json
import math
import sys
from collections.abc import Iterator
from contextlib import suppress
from decimal import Decimal
from enum import StrEnum
from typing import TYPE_CHECKING, Annotated

import typer

from tweetstock_dagster.cli.common import LakeOption, open_lake, print_table, say
from tweetstock_dagster.errors import UserError

if TYPE_CHECKING:
    from duckdb import DuckDBPyConnection, DuckDBPyRelation

app = typer.Typer()
_TABLE_ROWS = 500
_FORMULA_STARTS = ("=", "+", "-", "@", "\t", "\r")


class Format(StrEnum):
    table = "table"
    csv = "csv"
    json = "json"


@app.command()
def sql(
    query: Annotated[str | None, typer.Argument(help="Without one, a prompt opens.")] = None,
    style: Annotated[Format, typer.Option("--format", help="How to print rows.")] = Format.table,
    lake: LakeOption = None,
) -> None:
    """Query the warehouse. Times are in UTC."""
    import duckdb

    from tweetstock_dagster.lake.warehouse import publish

    with duckdb.connect(publish(open_lake(lake)), read_only=True) as connection:
        connection.execute("SET TimeZone = 'UTC'; SET enable_progress_bar = false")
        if query is not None:
            return _answer(connection, query, style)
        failed = False
        for typed in _statements():
            try:
                _answer(connection, typed, style)
            except UserError as error:
                failed = True
                say(f"Error: {error}")
        raise typer.Exit(failed and not sys.stdin.isatty())


def _statements() -> Iterator[str]:
    """What is typed or piped in, up to each line that ends with a semicolon."""
    interactive = sys.stdin.isatty()
    if interactive:
        with suppress(ImportError):
            import readline  # noqa: F401 (gives `input` a history)
        say("End a query with ; and leave with quit. `show tables;` lists the tables.")
    lines: list[str] = []
    while True:
        try:
            line = input(("  -> " if lines else "sql> ") if interactive else "")
        except KeyboardInterrupt:
            lines = []
            continue
        except EOFError:
            break
        if not lines and line.strip(" .;").lower() in ("quit", "exit", "\\q"):
            return
        lines += [line] if lines or line.strip() else []
        if line.rstrip().endswith(";"):
            yield "\n".join(lines)
            lines = []
    if lines:
        yield "\n".join(lines)


def _answer(connection: "DuckDBPyConnection", query: str, style: Format) -> None:
    import duckdb

    try:
        result = connection.sql(query)
        if result is not None:
            _print(result, style)
    except duckdb.Error as error:
        hint = ""
        if "read-only" in str(error):
            hint = " Keep your own tables in a file of your own: ATTACH 'mine.duckdb' (READ_WRITE)."
        raise UserError(f"{error}{hint}") from None


def _print(result: "DuckDBPyRelation", style: Format) -> None:
    if style is Format.table:
        rows = result.fetchmany(_TABLE_ROWS + 1)
        print_table(result.columns, rows[:_TABLE_ROWS])
        if len(rows) > _TABLE_ROWS:
            say(f"These are the first {_TABLE_ROWS} rows. --format csv gives them all.")
        return
    stream = (row for batch in iter(lambda: result.fetchmany(10_000), []) for row in batch)
    if style is Format.csv:
        writer = csv.writer(sys.stdout, lineterminator="\n")
        writer.writerow(result.columns)
        writer.writerows(map(_csv_cell, row) for row in stream)
        return
    # Selecting everything again gives repeated column names a suffix, so that none is lost.
    names = result.select("*").columns
    objects = (
        json.dumps(_plain(dict(zip(names, row, strict=True))), ensure_ascii=False) for row in stream
    )
    first = next(objects, "")
    sys.stdout.write(f"[{first}")
    sys.stdout.writelines(f",\n{text}" for text in objects)
    print("]")


def _csv_cell(value: object) -> object:
    """A post that starts like a formula gets an apostrophe, so a spreadsheet shows it as text."""
    if isinstance(value, list | dict):
        return json.dumps(_plain(value), ensure_ascii=False)
    return f"'{value}" if isinstance(value, str) and value.startswith(_FORMULA_STARTS) else value


def _plain(value: object) -> object:
    """The value in JSON's own types."""
    match value:
        case dict():
            return {str(name): _plain(item) for name, item in value.items()}
        case list() | tuple():
            return list(map(_plain, value))
        case float() | Decimal():
            return float(value) if math.isfinite(value) else None
        case str() | int() | None:
            return value
    return value.isoformat() if hasattr(value, "isoformat") else str(value)
