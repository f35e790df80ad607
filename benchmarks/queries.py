"""The manual's queries on a lake, beside native DuckDB tables.

python -m benchmarks.queries LAKE
"""

import re
import sys
import time
from pathlib import Path
from tempfile import TemporaryDirectory

import duckdb

from benchmarks.timing import print_markdown


def manual_queries(lake: Path) -> None:
    page = (Path(__file__).parents[1] / "docs" / "queries.md").read_text()
    queries = re.findall(r"([^\n]+):\n\n```sql\n(.*?)```", page, re.DOTALL)
    with TemporaryDirectory() as folder:
        with duckdb.connect(f"{folder}/native.duckdb") as copy:
            copy.execute(
                f"attach {duckdb.ConstantExpression(str(lake / 'warehouse.duckdb'))} (read_only)"
            )
            for (table,) in copy.execute("show tables from warehouse").fetchall():
                copy.execute(f'create table "{table}" as from warehouse."{table}"')
        views, native = (
            [_query_seconds(path, query) for _, query in queries]
            for path in (lake / "warehouse.duckdb", Path(folder, "native.duckdb"))
        )
    rows = zip(
        [*(title for title, _ in queries), "All ten"],
        [*views, sum(views)],
        [*native, sum(native)],
        strict=True,
    )
    print_markdown(
        ["Query", "Warehouse", "Native tables", "Ratio"],
        (
            [title, f"{a * 1000:.0f} ms", f"{b * 1000:.0f} ms", f"{a / b:.1f}"]
            for title, a, b in rows
        ),
    )


def _query_seconds(path: Path, query: str) -> float:
    """The best of five, each on a new connection, as with `tweetstock sql`."""
    times = []
    for _ in range(5):
        with duckdb.connect(path, read_only=True) as connection:
            started = time.perf_counter()
            connection.execute(query).fetchall()
            times.append(time.perf_counter() - started)
    return min(times)


if __name__ == "__main__":
    manual_queries(Path(sys.argv[1]))
