"""Rows on standard output, as a table, CSV or JSON."""

import csv
import json
import math
import re
import sys
from collections.abc import Iterable, Sequence
from decimal import Decimal
from enum import StrEnum
from itertools import islice

from tweetstock_dagster.api.display import CONTROLS, without_codes
from tweetstock_dagster.cli.common import print_table, say

_TABLE_ROWS = 500
# What a spreadsheet would work out or run: anything after "=", a call, a link, a sum or a cell.
# "@handle hello", "-3.5" and "+5% today" are none of those, and stay as they were written.
FORMULA = (
    r"(?s)^(\s*(?:=|[+@-].*(?:\w\s*\(|\|.*!)"
    r"|[+-][\d\s.%(]+[+*/^&-]|[+@-]\$?[A-Za-z]{1,3}\$?\d+(?:$|[+*/^&:-])))"
)


class Format(StrEnum):
    table = "table"
    csv = "csv"
    json = "json"


def print_rows(columns: Sequence[str], rows: Iterable[Sequence[object]], style: Format) -> None:
    if style is Format.table:
        shown = list(islice(rows, _TABLE_ROWS + 1))
        print_table(columns, shown[:_TABLE_ROWS])
        if len(shown) > _TABLE_ROWS:
            say(f"These are the first {_TABLE_ROWS} rows. --format csv gives them all.")
    elif style is Format.csv:
        writer = csv.writer(sys.stdout, lineterminator="\n")
        writer.writerow(map(_csv_cell, columns))
        writer.writerows(map(_csv_cell, row) for row in rows)
    else:
        # A repeated column name gets a number, so that no value is lost.
        repeats = (columns[:position].count(name) for position, name in enumerate(columns))
        names = [f"{name}_{n}" if n else name for name, n in zip(columns, repeats, strict=True)]
        objects = (_json(dict(zip(names, row, strict=True))) for row in rows)
        sys.stdout.write(f"[{next(objects, '')}")
        sys.stdout.writelines(f",\n{text}" for text in objects)
        print("]")


def _csv_cell(value: object) -> object:
    """A post that looks like a formula gets an apostrophe, so a spreadsheet shows it as text."""
    if isinstance(value, list | dict):
        return _json(value)
    if not isinstance(value, str):
        return value
    text = without_codes(value)
    return f"'{text}" if re.match(FORMULA, text) else text


def _json(value: object) -> str:
    text = json.dumps(_plain(value), ensure_ascii=False)
    return re.sub(CONTROLS, lambda found: f"\\u{ord(found[0]):04x}", text)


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
