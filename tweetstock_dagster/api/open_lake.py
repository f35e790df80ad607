"""What `tweetstock_dagster.open_lake` returns."""

import copy
import warnings
from collections.abc import Iterable, Mapping
from datetime import date as Date
from pathlib import Path
from typing import Any, Literal, get_args

import polars as pl

from tweetstock_dagster.api import (
    Say,
    display,
    evaluating,
    explaining,
    forecasting,
    intake,
    mending,
    plots,
    querying,
    running,
    status,
    studying,
    trials,
    trying,
)
from tweetstock_dagster.api.arguments import Names, Pairs, as_day, as_names, as_pairs
from tweetstock_dagster.api.failures import plain_errors
from tweetstock_dagster.api.frames import Frame, Given, as_polars, flattened
from tweetstock_dagster.errors import UserError
from tweetstock_dagster.lake.store import Lake


class OpenLake:
    """A lake, with a method for each command. Tables come back as Polars frames.

    It holds nothing but the lake's place, so each call sees the data and settings as they are
    then. What a user can fix is raised as a `UserError`, in the command's words.
    """

    @plain_errors()
    def __init__(self, path: Path | str | None = None, *, progress: bool | Say = True) -> None:
        if callable(progress):
            self._say = progress
        else:
            self._say = display.say if progress else display.keep_quiet
        lake = running.open_store(path, self._say)
        self.path, self._experiment = lake.root, lake.experiment

    def __repr__(self) -> str:
        chosen = f".experiment({self._experiment!r})" if self._experiment else ""
        return f"open_lake({str(self.path)!r}){chosen}"

    @property
    def store(self) -> Lake:
        """The tables and settings as they are now. `store.scan(table)` is a lazy frame."""
        lake = Lake.open(self.path)
        return lake.open_experiment(self._experiment) if self._experiment else lake

    @plain_errors()
    def experiment(self, name: str) -> OpenLake:
        """An experiment of this lake, with the same methods over its own settings and results."""
        chosen = copy.copy(self)
        chosen._experiment = Lake.open(self.path).open_experiment(name).experiment
        return chosen

    @plain_errors()
    def ingest(
        self,
        *paths: Given | Iterable[Given],
        ticker: str | None = None,
        map: Pairs | None = None,
        labels: Pairs | None = None,
        timezone: str | None = None,
        date_order: Literal["dmy", "mdy", "ymd"] | None = None,
        decimal: Literal["point", "comma"] | None = None,
        encoding: str | None = None,
        stamped: Literal["start", "end"] | None = None,
        interval: int | None = None,
    ) -> pl.DataFrame:
        """Takes in files, folders, archives and frames, and gives a row for each kind of data.

        `map` names a field's column, as in `{"text": "body"}`, and `labels` says what codes mean,
        as in `{0: "bearish"}`. If a file cannot be read, the others are taken in, and then its
        error is raised.
        """
        from tweetstock_dagster.sources.options import Options

        options = Options(
            ticker=ticker,
            columns=as_pairs("--map", map),
            labels=as_pairs("--labels", labels),
            timezone=timezone,
            date_order=date_order,
            decimal=decimal,
            encoding=encoding,
            stamped=stamped,
            interval=interval,
        )
        summary = intake.ingest(self.store, self._say, flattened(paths), options)
        self._say_each(summary.lines())
        if intake.is_fruitless(summary):
            raise UserError(intake.NOTHING_FOUND)
        _raise_any(f"{name}: {reason}" for name, reason, _ in summary.failed)
        return intake.as_frame(summary)

    @plain_errors()
    def undo(self, *paths: Given | Iterable[Given]) -> pl.DataFrame:
        """Takes files or frames out of the lake again, and names them. `run` updates the tables."""
        removed, notes = intake.undo(self.store, flattened(paths))
        self._say_each(notes)
        return pl.DataFrame({"file": removed}, {"file": pl.String})

    @plain_errors()
    def poll(self, *sources: Literal["x", "stocktwits", "yahoo"]) -> pl.DataFrame:
        """Takes in what is new at the live sources, by default all that are on, and counts it.

        If one fails, the others are polled, and then its error is raised.
        """
        polls = list(intake.poll(self.store, self._say, as_names(flattened(sources))))
        self._say_each(note for polled in polls for note in polled.notes)
        _raise_any(error for polled in polls for error in polled.errors)
        return pl.DataFrame(polls, orient="row").select("source", "posts", "prices")

    @plain_errors()
    def fetch(
        self, resource: Literal["stocknet", "glove", "nltk"], *, mirror: str | None = None
    ) -> Path:
        """Downloads a public resource, pinned and checked, and gives its path."""
        return intake.fetch(self.store, self._say, resource, mirror)

    @plain_errors()
    def run(
        self,
        until: Literal["lexicon", "features", "models", "report"] | None = None,
        experiment: str | None = None,
        settings: Mapping[str, Any] | None = None,
        *,
        tickers: Names = (),
        models: Names = (),
        first: Date | str | None = None,
        last: Date | str | None = None,
        only: Names = (),
        force: bool = False,
    ) -> pl.DataFrame:
        """Makes what is out of date, and gives each `stage` that ran, with its `experiment`.

        An `experiment` keeps its `settings`, which are shaped like `tweetstock.toml`, and its
        results beside the lake's own. Without a name, `settings` are saved as the lake's if they
        outdate nothing that it has made, and else run as an experiment named after them.
        """
        stages = as_names(only)
        lake, request = running.prepare(
            self.store,
            self._say,
            experiment=experiment,
            settings=settings,
            until=until,
            tickers=as_names(tickers),
            models=as_names(models),
            first=str(as_day(first) or ""),
            last=str(as_day(last) or ""),
            only=stages,
            force=force,
        )
        ran = running.run(lake, self._say, until=until, stages=stages, force=force, request=request)
        self._say_each(running.failing_checks(lake))
        rows = pl.DataFrame({"stage": ran}, {"stage": pl.String})
        return rows.with_columns(experiment=pl.lit(lake.experiment, pl.String))

    @plain_errors()
    def sql(self, query: str, /, *parameters: object, **frames: Frame) -> pl.DataFrame:
        """Queries the warehouse. `parameters` fill each `?`, and `frames` are tables by name."""
        with querying.connect(self.store) as connection, querying.explained():
            for name, frame in frames.items():
                connection.register(name, as_polars(frame))
            return querying.as_frame(connection, query, parameters)

    @plain_errors()
    def status(self) -> pl.DataFrame:
        """A `name` and `detail` for each `kind`: fact, out of date, failed check and advice."""
        return status.status(self.store).as_frame()

    @plain_errors()
    def settings(self) -> dict[str, Any]:
        """Every setting with its present value, shaped like `tweetstock.toml`."""
        return self.store.settings.model_dump(mode="json")

    @plain_errors()
    def configure(self, settings: Mapping[str, Any]) -> None:
        """Saves settings in `tweetstock.toml`. The next run replaces what they outdate."""
        self.store.configure(settings)

    @plain_errors()
    def predict(self, *, tickers: Names = (), models: Names = ()) -> pl.DataFrame:
        """Each ticker's latest forecasts, which are put on record. Nothing is retrained.

        If a model of yours fails, its error is a warning, and the others' forecasts are given.
        """
        rows, failure = forecasting.predict(
            self.store, self._say, as_names(tickers), as_names(models)
        )
        self._say_each(forecasting.warnings(rows))
        if failure:
            warnings.warn(str(failure), stacklevel=3)
        return rows

    @plain_errors()
    def today(self, date: Date | str | None = None) -> pl.DataFrame:
        """A row for each ticker, the most unusual first: now, or as was known on a past `date`."""
        from tweetstock_dagster.desk.today import today

        rows = today(self.store, as_day(date))
        self._say_each(f"Warning: {why}" for why in rows["stale"].drop_nulls().unique().sort())
        return rows

    @plain_errors()
    def study(
        self,
        frame: Given | None = None,
        *,
        moment: studying.Moment | None = None,
        table: studying.Table = "tests",
        plot: bool = True,
        date_order: Literal["dmy", "mdy", "ymd"] | None = None,
        decimal: Literal["point", "comma"] | None = None,
    ) -> pl.DataFrame:
        """Tests each signal against returns, volume and range: a row for each pair, or a `table`
        of detail. In a notebook, the strongest are also drawn.

        `frame` is a frame or file with a ticker, a session and a column for each of your signals.
        Without it, the signals are those of the lake's posts. A row is taken as known at its
        session's close, or with `moment="pre_open"` five minutes before its open.
        """
        if table not in get_args(studying.Table):
            raise UserError(
                f"There is no table {table!r}. Choose from {', '.join(get_args(studying.Table))}."
            )
        found = studying.study(self.store, self._say, frame, moment, date_order, decimal)
        self._say_each(studying.conclusions(found["tests"]))
        if plot:
            plots.show(found, self.store if frame is None else None)
        return found[table]

    @plain_errors()
    def evaluate(
        self,
        frame: Given,
        *,
        target: str = "direction_1d",
        date_order: Literal["dmy", "mdy", "ymd"] | None = None,
    ) -> pl.DataFrame:
        """Judges your forecasts by the models' rules: a row for each model and target.

        `frame` is a frame or file with a ticker, a session and a `probability`, or a `forecast` of
        a continuous target. `target` is for the rows that name none.
        """
        rows = evaluating.evaluate(self.store, self._say, frame, target, date_order)
        self._say_each(rows["caveat"].drop_nulls().unique())
        return rows

    @plain_errors()
    def compare(self, *, signals: bool = False) -> pl.DataFrame:
        """The models' results, or the study's, of the lake and of every experiment.

        Each `verdict` counts every try on its dates. `difference` is from the lake's own result.
        """
        from tweetstock_dagster.experiments import comparing

        return comparing.signals(self.store) if signals else comparing.models(self.store)

    @plain_errors()
    def adopt(self, experiment: str) -> None:
        """Makes an experiment's settings the lake's own, with its fits and tables."""
        self._say(trying.adopt(self.store, experiment))

    @plain_errors()
    def drop(self, experiment: str) -> None:
        """Deletes an experiment's settings and results. Its tries still count."""
        from tweetstock_dagster.experiments import shelf

        shelf.drop(self.store, experiment)

    @plain_errors()
    def audit(self, *, stocknet_split: bool = False, models: Names = ()) -> pl.DataFrame:
        """How much of each paper's score is leakage, or the models on StockNet's standard split.

        The audit also fills the table `planted_signals`.
        """
        return trials.audit(self.store, self._say, stocknet_split, as_names(models))

    @plain_errors()
    def tune(
        self, *, minutes: float | None = None, sweeps: Names = (), apply: bool = False
    ) -> pl.DataFrame:
        """Tunes the LSTM, and gives every trial, the best first. `apply` saves the winner."""
        return trials.tune(self.store, self._say, minutes, as_names(sweeps), apply)

    @plain_errors()
    def explain(
        self,
        text: str | None = None,
        *,
        ticker: str | None = None,
        date: Date | str | None = None,
        posts: bool = False,
    ) -> pl.DataFrame:
        """The terms behind a text's score, or behind a ticker's session; or else its `posts`.

        A text's rows with no `ticker` are for the whole of it. The `date` is by default the
        latest with posts.
        """
        lake = self.store
        if text is not None and not (ticker or date or posts):
            return explaining.text_terms(lake, text)
        if text is not None or not ticker:
            raise UserError(explaining.EITHER)
        session = explaining.of_session(lake, ticker, as_day(date))
        return session.posts if posts else explaining.terms(lake, session)

    @plain_errors()
    def verify(self, *, repair: bool = False) -> pl.DataFrame:
        """Reads every file, and gives each `problem` that is left, and whether it `can_repair`."""
        if repair:
            mending.repair(self.store, self._say, self._say)
        found = mending.verify(self.store, self._say)
        rows = [(finding.problem, finding.mend is not None) for finding in found]
        return pl.DataFrame(rows, {"problem": pl.String, "can_repair": pl.Boolean}, orient="row")

    @plain_errors()
    def cleanup(self) -> int:
        """Deletes the table versions that are past their grace period, and counts the files."""
        from tweetstock_dagster.engine.cleanup import clean_up

        return clean_up(self.store)

    def _say_each(self, lines: Iterable[str]) -> None:
        for line in lines:
            self._say(line)


def _raise_any(errors: Iterable[str]) -> None:
    if text := "\n".join(errors):
        raise UserError(text)
