"""Figures as text, for a person."""

import polars as pl


def rounded(name: str) -> pl.Expr:
    return pl.col(name).map_elements("{:.3f}".format, return_dtype=pl.String)


def interval(name: str) -> pl.Expr:
    """A figure with its 95% interval, where it has one."""
    ends = pl.format(" [{}, {}]", rounded(f"{name}_low"), rounded(f"{name}_high"))
    return rounded(name) + ends.fill_null("")
