"""What is decided for a file as a whole, where one table holds the rows of many files.

Each such decision is made for every file from its own rows. If the files differ, or some are to be
refused, the reader stops with one of these exceptions and is given the table again in parts.
"""

from collections.abc import Callable, Sequence
from typing import Any

import polars as pl

from tweetstock_dagster.errors import UserError

FILE = "file_id"


class Unlike(Exception):
    """The files need different readings. Each of the `parts` can have one, as can the rest."""

    def __init__(self, parts: list[list[str]]) -> None:
        self.parts = parts


class Refused(UserError):
    """Some of the files cannot be read, each for its reason."""

    def __init__(self, reasons: dict[str, str]) -> None:
        super().__init__(next(iter(reasons.values())))
        self.reasons = reasons


def by_file(files: pl.Series | None, **columns: pl.Series) -> pl.DataFrame:
    """The columns with the file of each row. With no `files`, all are of one."""
    rows = pl.DataFrame(columns)
    return rows.with_columns((pl.lit(None, pl.String) if files is None else files).alias(FILE))


def agreed(rows: pl.DataFrame, guess: pl.Expr) -> Any:
    """The value of an aggregation, which has to be the same in each file's rows."""
    if rows.is_empty():
        return rows.select(guess).item()
    guesses = rows.group_by(FILE).agg(guess=guess).group_by("guess").agg(FILE)
    if len(guesses) > 1:
        raise Unlike(guesses[FILE].to_list())
    return guesses["guess"].item()


def one_by_one(files: Sequence[str]) -> None:
    """For a rare shape, whose reader takes one file at a time."""
    if len(files) > 1:
        raise Unlike([[file] for file in files])


def refuse(rows: pl.DataFrame, reason: Callable[[dict[str, Any]], str]) -> None:
    """Refuses each file that has any of these rows, for the reason that its first one gives."""
    if len(rows):
        firsts = rows.unique(FILE, keep="first", maintain_order=True)
        reasons = {row[FILE]: reason(row) for row in firsts.iter_rows(named=True)}
        raise UserError(reasons[None]) if None in reasons else Refused(reasons)
