"""`tweetstock sql`."""

import sys
from collections.abc import Iterator
from contextlib import suppress
from typing import TYPE_CHECKING, Annotated

import typer

from tweetstock_dagster.api import querying
from tweetstock_dagster.cli.common import ExperimentOption, LakeOption, open_lake, say
from tweetstock_dagster.cli.output import Format, print_rows
from tweetstock_dagster.errors import UserError

if TYPE_CHECKING:
    from duckdb import DuckDBPyConnection

app = typer.Typer()


@app.command()
def sql(
    query: Annotated[str | None, typer.Argument(help="Without one, a prompt opens.")] = None,
    style: Annotated[Format, typer.Option("--format", help="How to print rows.")] = Format.table,
    experiment: ExperimentOption = None,
    lake: LakeOption = None,
) -> None:
    """Query the warehouse. Times are in UTC."""
    with querying.connect(open_lake(lake, experiment)) as connection:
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


def _answer(connection: DuckDBPyConnection, query: str, style: Format) -> None:
    with querying.explained():
        result = connection.execute(query)
        if result and result.description:
            rows = (row for batch in iter(lambda: result.fetchmany(10_000), []) for row in batch)
            print_rows([column[0] for column in result.description], rows, style)
