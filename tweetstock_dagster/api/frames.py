"""The tables that a user hands over: Polars or pandas frames, and files."""

from collections.abc import Iterable, Iterator
from contextlib import suppress
from os import PathLike
from pathlib import Path
from typing import TYPE_CHECKING, Any

from tweetstock_dagster.errors import UserError

if TYPE_CHECKING:
    import pandas as pd
    import polars as pl

type Frame = pl.DataFrame | pl.LazyFrame | pd.DataFrame | pd.Series
type Given = Frame | PathLike[str] | str


def read(given: Given) -> pl.DataFrame:
    """A frame with its own types, or a file as columns of text."""
    if isinstance(given, str | PathLike):
        from tweetstock_dagster.sources.files import read_table

        return read_table(Path(given).expanduser())
    return as_polars(given)


def flattened(given: Iterable[Any]) -> list[Any]:
    """A list or a glob among the arguments counts as its items."""
    several = list | tuple | set | Iterator
    return [one for item in given for one in (item if isinstance(item, several) else [item])]


def stem(given: Given) -> str:
    """What to call the forecasts of a table that names no model."""
    return Path(given).stem if isinstance(given, str | PathLike) else "mine"


def origin(given: Given) -> str:
    """Where the record of tries says that a table came from."""
    return Path(given).name if isinstance(given, str | PathLike) else "Python"


def as_polars(frame: Frame) -> pl.DataFrame:
    import polars as pl

    if isinstance(frame, pl.DataFrame | pl.LazyFrame):
        return frame.lazy().collect()
    import pandas as pd

    if not isinstance(frame, pd.DataFrame | pd.Series):
        kind = type(frame).__name__
        raise UserError(f"Give a path, or a Polars or pandas frame. This is a {kind}.")
    return _from_pandas(frame.to_frame(frame.name or "signal") if frame.ndim == 1 else frame)


def _from_pandas(frame: pd.DataFrame) -> pl.DataFrame:
    """An index of row numbers is dropped. Any other becomes columns, as in a saved file."""
    import polars as pl
    from pandas.api.types import is_datetime64_any_dtype, is_numeric_dtype

    columns = [(str(name), column) for name, column in frame.items()]
    for level, name in enumerate(frame.index.names):
        values = frame.index.get_level_values(level)
        if name is None and not is_numeric_dtype(values):
            name = "date" if is_datetime64_any_dtype(values) else "ticker"
        if name is not None and name not in frame.columns:
            columns.insert(0, (str(name), values.to_series()))
    names = [name for name, _ in columns]
    if repeated := [name for name in names if names.count(name) > 1]:
        raise UserError(f"The frame has several columns named {repeated[0]}. Keep one.")
    return pl.DataFrame([_column(values).alias(name) for name, values in columns])


def _column(values: pd.Series) -> pl.Series:
    """A column of periods, or one that mixes types, is read as text is from a file."""
    import polars as pl
    import pyarrow as pa

    with suppress(pa.ArrowException, OverflowError):
        array = pa.array(values, from_pandas=True)
        if not isinstance(array.type, pa.BaseExtensionType):
            return pl.Series(array)
    return pl.Series(pa.array(values.astype("string"), from_pandas=True))
