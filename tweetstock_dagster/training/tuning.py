"""Tunes the LSTM on the sessions before the first walk-forward test, and on no others."""

import hashlib
import time
from collections.abc import Iterator
from dataclasses import asdict, astuple, dataclass, fields
from functools import cached_property
from typing import Any

import polars as pl

from tweetstock_dagster.errors import TooLittleData
from tweetstock_dagster.lake.columns import KEY
from tweetstock_dagster.lake.store import Lake
from tweetstock_dagster.models import registry
from tweetstock_dagster.training import (
    dataset,
    folds,
    own_columns,
    search_space,
    subsets,
    walk_forward,
)
from tweetstock_dagster.training.search_space import Trial


@dataclass(frozen=True)
class Study:
    """What the trials share. Its `name` changes with it, so only comparable trials are resumed."""

    lake: Lake
    code: str
    target: str
    rows: pl.DataFrame
    posts: pl.DataFrame
    sweeps: dict[Trial, list[str]]
    deadline: float

    @classmethod
    def of(cls, lake: Lake, code: str) -> Study:
        """`code` is the version of the code that runs the trials."""
        settings = lake.settings.models
        deadline = time.time() + 60 * settings.tuning.minutes
        if not settings.targets_of("lstm"):
            raise TooLittleData(
                "The LSTM forecasts none of models.targets. Add one such as direction_1d."
            )
        target, rows = settings.targets_of("lstm")[0], dataset.load(lake)
        rows = own_columns.with_outcome(lake, rows, target)
        fold = folds.split(rows, target, lake.settings)[0]
        rows = fold.train(rows, target).select(*KEY, target)
        months = subsets.kept_posts(lake, rows["ticker"].unique().to_list(), until=fold.train_until)
        posts = [month.join(rows, KEY, "semi") for month in months]
        if not any(map(len, posts)):
            raise TooLittleData("Tuning needs kept posts in the sessions before the first test.")
        sweeps = search_space.sweeps_of(settings)
        return cls(lake, code, target, rows, pl.concat(posts), sweeps, deadline)

    @cached_property
    def name(self) -> str:
        settings = self.lake.settings.models
        untuned = settings.lstm.model_dump(exclude={field.name for field in fields(Trial)})
        data = [frame.hash_rows().sum() for frame in (self.rows, self.posts)]
        vectors = dataset.glove_identity(self.lake)
        about = self.code, self.target, settings.seed, untuned, vectors, data
        return hashlib.sha256(repr(about).encode()).hexdigest()[:12]

    def id_of(self, trial: Trial) -> str:
        return "-".join(map(str, (self.name, *astuple(trial))))

    @property
    def wanted(self) -> list[Trial]:
        """The lake's own configuration, and the trials of the sweeps that the settings name."""
        names = {"current", *self.lake.settings.models.tuning.sweeps}
        return [trial for trial, sweeps in self.sweeps.items() if names.intersection(sweeps)]

    def finished(self) -> pl.DataFrame:
        """The study's trials that the lake has already."""
        trials = self.lake.read("tuning_trials").filter(study=self.name)
        # The lake's own configuration may have changed since a trial ran, and its sweeps with it.
        sweeps = {self.id_of(trial): names for trial, names in self.sweeps.items()}
        now = [sweeps.get(trial_id, []) for trial_id in trials["trial_id"]]
        return trials.with_columns(sweeps=pl.Series(now, dtype=pl.List(pl.String)))

    def waiting(self, finished: pl.DataFrame) -> list[Trial]:
        done = set(finished["trial_id"])
        return [trial for trial in self.wanted if self.id_of(trial) not in done]

    def run(self, trials: list[Trial]) -> Iterator[dict[str, Any]]:
        """A row for each of the trials that starts before the deadline."""
        return filter(None, walk_forward.side_by_side(self.attempt, trials, self.lake.settings))

    def attempt(self, trial: Trial) -> dict[str, Any] | None:
        """Runs the trial if there is time."""
        return self._score(trial) if time.time() <= self.deadline else None

    def _score(self, trial: Trial) -> dict[str, Any]:
        started = time.perf_counter()
        settings = dataset.settings_for(self.lake).override({"models": trial.as_settings()})
        cut = subsets.cut(self.posts, trial.max_subsets, trial.min_posts)
        rows = subsets.attach(self.rows, cut)
        horizon = settings.models.target(self.target).horizon
        lstm = registry.classifier("lstm", settings.models, horizon=horizon)
        train, check = lstm.split(rows, rows[self.target].cast(pl.Int64).to_numpy())
        lstm.fit(*train, validation=check)
        return {
            "trial_id": self.id_of(trial),
            "study": self.name,
            "target": self.target,
            "sweeps": self.sweeps[trial],
            **asdict(trial),
            "validation_from": check[0]["session"].min(),
            "validation_until": check[0]["session"].max(),
            "validation_rows": check[0].height,
            "validation_loss": lstm.validation_loss_,
            "validation_accuracy": lstm.score(*check),
            "epochs": lstm.epochs_,
            "embeddings": lstm.embeddings_,
            "train_seconds": time.perf_counter() - started,
        }


def ranked(trials: pl.DataFrame) -> pl.DataFrame:
    return trials.sort("validation_loss", "trial_id")


def winner(trials: pl.DataFrame) -> Trial:
    return Trial(*ranked(trials).select(field.name for field in fields(Trial)).row(0))
