"""DuckDB over a lake's latest commits, for a reader that must never hold up a run."""

import threading
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass, field

import duckdb
import polars as pl

from tweetstock_dagster.desk import forecasts
from tweetstock_dagster.errors import UserError
from tweetstock_dagster.experiments import tries
from tweetstock_dagster.lake.duck import configure, create_view, identifier
from tweetstock_dagster.lake.location import SETTINGS_FILE
from tweetstock_dagster.lake.registry import contracts
from tweetstock_dagster.lake.store import Lake

_POSTS = ("raw_tweets", "tweet_sentiment", "session_tweets", "feed_sessions", "ingested_files")
_TABLES = (*_POSTS, "prices", "listings", *forecasts.TABLES)
# These are read through the lake, and change what a page says.
_WATCHED = ("quality_results", "sswn_lexicon", "tries")


@dataclass(frozen=True)
class Snapshot:
    """The lake as one reader sees it. Two snapshots are equal if nothing changed between them."""

    lake: Lake = field(compare=False)
    connection: duckdb.DuckDBPyConnection = field(compare=False)
    state: tuple[object, ...]

    def select(self, query: str, **parameters: object) -> pl.DataFrame:
        return self.connection.sql(query, params=parameters).pl()


class Views:
    """The views are in memory, because `warehouse.duckdb` is renewed only as a run ends, and
    renewing it takes the lock that commits need."""

    def __init__(self, lake: Lake) -> None:
        self._lake = lake
        self._database = duckdb.connect(config={"temp_directory": ""})
        # A table's files are never rewritten.
        self._database.execute("SET GLOBAL parquet_metadata_cache = true")
        self._settings = self._settings_now()
        self._commits: dict[str, object] = {}
        self._verdicts = pl.DataFrame()
        self._renewing = threading.Lock()

    @contextmanager
    def snapshot(self) -> Iterator[Snapshot]:
        """Safe on several threads. What is committed meanwhile shows in the next snapshot."""
        try:
            with self._database.cursor() as connection:
                configure(connection)
                with self._renewing:
                    self._renew()
                    connection.begin()
                    connection.register("evaluations", self._verdicts)
                    connection.execute("from sessions limit 0")  # The transaction starts here.
                    state = (self._lake.results, self._settings, *self._commits.values())
                    snapshot = Snapshot(self._lake, connection, state)
                yield snapshot
        except (duckdb.InvalidInputException, duckdb.IOException) as error:
            self._commits = {}
            advice = "" if "tweetstock verify" in str(error) else " Use `tweetstock verify`."
            raise UserError(f"A table cannot be read: {error}{advice}") from None
        except duckdb.BinderException:
            if not self._lacks_columns():
                raise
            raise UserError(
                "An earlier release made this lake's tables. `tweetstock run` makes them again."
            ) from None

    def _lacks_columns(self) -> bool:
        with self._database.cursor() as connection:
            return any(
                set(contract.schema) - set(connection.view(name).columns)
                for name, contract in contracts().items()
                if name in _TABLES and not contract.is_record
            )

    def _settings_now(self) -> bytes:
        path = self._lake.results / SETTINGS_FILE
        return path.read_bytes() if path.exists() else b""

    def _renew(self) -> None:
        if (settings := self._settings_now()) != self._settings:
            self._lake, self._settings = Lake.open(self._lake.results), settings
            self._commits.clear()
        tables = (*_TABLES, *self._lake.settings.models.target_tables)
        commits = {name: self._lake.folder(name).last_commit() for name in (*tables, *_WATCHED)}
        changed = {name for name in commits if commits[name] != self._commits.get(name, False)}
        for name in changed.intersection(tables):
            if commits[name] or name in contracts():
                create_view(self._database, self._lake, name)
            else:
                self._database.execute(f"DROP VIEW IF EXISTS {identifier(name)}")
        if changed & {"evaluations", "tries"}:
            self._verdicts = tries.evaluations(self._lake).select("model", "target", "verdict")
        self._commits = dict(commits)
