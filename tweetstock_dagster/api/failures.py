"""The libraries' errors that a user can mend, as plain sentences."""

import re
from collections.abc import Iterator
from contextlib import contextmanager

from tweetstock_dagster.errors import Damaged, UserError


@contextmanager
def plain_errors() -> Iterator[None]:
    """Raises a `UserError` for a full disk, a file that cannot be opened and a damaged table."""
    try:
        yield
    except Exception as error:
        # Delta, Polars, DuckDB and SQLite each have an error of their own for a full disk.
        if re.search("No space left on device|disk is full", str(error)):
            advice = "Nothing was lost: make room, then repeat the command."
            raise UserError(f"The disk is full. {advice}") from error
        if isinstance(error, OSError):
            has_file = error.filename and error.strerror
            problem = f"{error.filename}: {error.strerror}." if has_file else str(error)
            raise UserError(" ".join(problem.splitlines())) from error
        if re.match("parquet: File out of specification", str(error)):
            advice = "`tweetstock verify` finds it."
            raise Damaged(f"A file of the lake is damaged. {advice} ({error})") from error
        raise
