"""SQL models: one SELECT a file, with `ref()` and `source()`, from the package and the lake."""

import glob
import keyword
import re
from collections.abc import Iterable, Iterator
from contextlib import suppress
from dataclasses import asdict, dataclass
from functools import cache, cached_property
from importlib import import_module
from pathlib import Path
from typing import Any

import polars as pl

import dbt_like_sql
from tweetstock_dagster.errors import UserError
from tweetstock_dagster.lake.contract import UNSETTLED_DAYS, Column, Contract
from tweetstock_dagster.lake.registry import contracts

FOLDER = "dbt_like_sql"
SHIPPED = Path(dbt_like_sql.__file__).parent
_NAME = re.compile(r"[a-z][a-z0-9_]*")
_DAGSTERS_WORDS = (
    "context",
    "conf",
    "config",
    "meta",
    "input",
    "output",
    "type",
    "dict",
    "int",
    "str",
    "float",
    "bool",
)
_HEADER = re.compile(r"\s*((?:--.*\n)*)")
_KEY = re.compile(r"^--\s*key:(.*)\n", re.MULTILINE | re.IGNORECASE)
# A quoted text that ends in a suffix or in a pattern for a folder's files.
_FILE_NAME = re.compile(r"""['"]([^'"\n]*(?:[\w*]\.(?:[A-Za-z]\w*|\*)|\w/[*/]*\*))(?=['"])""")
# DuckDB's readers also take a folder, and read all that is under it.
_FOLDER_NAME = re.compile(r"(?:read_\w+|\w+_scan)\([\s\[]*'([^'*\n]+)'", re.IGNORECASE)
# A quoted text is matched first, so that dashes in it start no comment.
_COMMENT = re.compile(r"""('[^']*'|"[^"]*")|--.*""")
_COLUMN_NOTE = re.compile(r"(\w+),?[ \t]+--[ \t]*(.+)")


@dataclass(frozen=True)
class Window:
    """The sessions before and after its own that a row of an incremental model depends on."""

    lookback: int = 0
    lookahead: int = 0


@dataclass(frozen=True)
class Query:
    """A model or a test, rendered, with the tables that it reads."""

    name: str
    path: Path
    sql: str
    reads: tuple[str, ...]
    window: Window | None = None

    @property
    def is_test(self) -> bool:
        return self.path.parent.name == "tests"

    @property
    def is_shipped(self) -> bool:
        return self.path.is_relative_to(SHIPPED)

    def files(self) -> list[tuple[str, int, int]]:
        """The name, size and time of each file that it names, as in `read_csv('mine/*.csv')`."""
        if self.is_shipped:
            return []
        found, folders = [], _FOLDER_NAME.findall(self.sql)
        for name in (*_FILE_NAME.findall(self.sql), *(f"{folder}/**/*" for folder in folders)):
            with suppress(OSError, ValueError, RuntimeError):  # The text is no path after all.
                pattern = Path(name).expanduser()
                for path in Path(pattern.anchor).glob(str(pattern.relative_to(pattern.anchor))):
                    found.append((str(path), path.stat().st_size, path.stat().st_mtime_ns))
        return sorted(found)

    @cached_property
    def contract(self) -> Contract:
        """From comments: those on top describe the model, and one after a column describes it."""
        header = _HEADER.findall(self.sql)[0]
        key = re.findall(r"\w+", "".join(_KEY.findall(header)))
        description = " ".join(_KEY.sub("", header).replace("--", " ").split())
        notes = dict(_COLUMN_NOTE.findall(self.sql))
        columns = tuple(Column(name, pl.Null, note.strip()) for name, note in notes.items())
        return Contract(
            self.name,
            description or f"The SQL model {self.name}.",
            columns,
            tuple(key),
            inferred=True,
            unsettled_days=UNSETTLED_DAYS + (self.window.lookahead if self.window else 0),
        )


def sql_files(lake_root: Path) -> Iterator[tuple[Path, Path]]:
    """Each folder with each of its files: the shipped ones, then the lake's.

    What is hidden is left out, such as the copies that Jupyter keeps in `.ipynb_checkpoints`.
    """
    for folder in (SHIPPED, lake_root / FOLDER):
        # Unlike `Path.rglob`, it enters no hidden folder.
        names = glob.glob("**/*.sql", root_dir=folder, recursive=True)  # noqa: PTH207
        paths = sorted(folder / name for name in names)
        yield from ((folder, path) for path in paths if path.is_file())


def bare_sql(path: Path) -> str:
    """A model's file without its comments and layout."""
    return " ".join(_COMMENT.sub(r"\1", path.read_text("utf-8-sig")).split())


def load_queries(lake_root: Path) -> list[Query]:
    """Every model and test. A file in the lake replaces the shipped file of the same name."""
    paths: dict[tuple[bool, str], Path] = {}
    for folder, path in sql_files(lake_root):
        is_test = path.parent.name == "tests"
        twin = paths.get((is_test, path.stem.lower()))
        if twin and twin.is_relative_to(folder):
            raise UserError(f"{twin} and {path} have the same name. Rename one.")
        paths[is_test, path.stem.lower()] = path
    queries = [_render(path, path.read_bytes()) for path in paths.values()]
    for query in queries:
        if not query.is_test and query.name in contracts():
            raise UserError(f"{query.path} has the name of a built-in table. Rename it.")
    return queries


def check_reads(queries: list[Query], others: Iterable[str]) -> None:
    """A query may read a built-in table, a model, or one of the lake's `others`."""
    known = {*contracts(), *others, *(query.name for query in queries if not query.is_test)}
    for query in queries:
        if unknown := set(query.reads) - known:
            raise UserError(
                f"{query.path} reads {', '.join(sorted(unknown))}, which is no table or model. "
                f"These exist: {', '.join(sorted(known))}."
            )


def lineage(queries: Iterable[Query], table: str) -> list[Query]:
    """The table's model, if it has one, after all the models that it rests on."""
    models = {query.name: query for query in queries if not query.is_test}
    seen: set[str] = set()

    def visit(name: str) -> Iterator[Query]:
        if name in models and name not in seen:
            seen.add(name)
            for read in models[name].reads:
                yield from visit(read)
            yield models[name]

    return list(visit(table))


def shipped_model(name: str) -> Query:
    """The model as it ships, even if a lake has replaced it."""
    (path,) = SHIPPED.rglob(f"{name}.sql")
    return _render(path, path.read_bytes())


def _variables() -> dict[str, object]:
    """They are found by name, because they come from packages that import the lake."""
    return import_module("tweetstock_dagster.stages.sql_variables").VARIABLES


@cache
def _render(path: Path, content: bytes) -> Query:
    from jinja2 import StrictUndefined, TemplateError
    from jinja2.sandbox import SandboxedEnvironment

    name, reads = path.stem.lower(), []
    if not _NAME.fullmatch(name):
        raise UserError(f"Rename {path}: a table's name is a letter, then letters, digits or _.")
    if keyword.iskeyword(name) or name in _DAGSTERS_WORDS:
        raise UserError(f"Rename {path}: Dagster reserves the name {name}.")

    def table(*names: str) -> str:
        reads.append(names[-1])
        return f'"{names[-1]}"'

    windows: list[Window | None] = [None]

    def config(materialized: str = "table", **options: object) -> str:
        windows.append(_window(path, materialized, options))
        return ""

    try:
        template = SandboxedEnvironment(undefined=StrictUndefined).from_string(
            content.decode("utf-8-sig")
        )
        sql = template.render(ref=table, source=table, config=config, **_variables())
    except (TemplateError, UnicodeDecodeError) as error:
        raise UserError(f"Cannot read the SQL in {path}: {error}.") from None
    return Query(name, path, sql, tuple(dict.fromkeys(reads)), windows[-1])


def _window(path: Path, materialized: str, options: dict[str, Any]) -> Window | None:
    if materialized == "table" and not options:
        return None
    are_counts = all(isinstance(value, int) and value >= 0 for value in options.values())
    if materialized == "incremental" and are_counts and options.keys() <= asdict(Window()).keys():
        return Window(**options)
    raise UserError(
        f"{path}: config() takes materialized='table', or materialized='incremental' with a "
        "lookback and a lookahead, which are numbers of sessions."
    )
