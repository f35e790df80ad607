"""The LSTM configurations that the LSTM paper tries."""

from collections.abc import Iterator
from dataclasses import dataclass, replace
from itertools import product
from typing import Any

from tweetstock_dagster.settings.models import ModelSettings

DROPOUTS = (0.2, 0.3, 0.4, 0.5)
BATCH_SIZES = (8, 16, 32, 64, 128)
UNITS = (100, 128, 256, 512)
# 1 leaves a day whole, and None makes each post a subset.
SUBSETS = (1, 25, *range(50, 451, 50), None)
NO_LIMIT = 10**9


@dataclass(frozen=True)
class Trial:
    dropout: float
    batch_size: int
    units: int
    bidirectional: bool
    layers: int
    max_subsets: int | None
    min_posts: int

    def as_settings(self) -> dict[str, Any]:
        """The changes to `[models]` that make this the lake's LSTM."""
        network = ("dropout", "batch_size", "units", "bidirectional", "layers")
        return {
            "lstm": {name: getattr(self, name) for name in network},
            "subsets": {"max_subsets": self.max_subsets or NO_LIMIT, "min_posts": self.min_posts},
        }


def current(settings: ModelSettings) -> Trial:
    lstm, cut = settings.lstm, settings.subsets
    network = lstm.dropout, lstm.batch_size, lstm.units, lstm.bidirectional, lstm.layers
    limit = None if cut.max_subsets == NO_LIMIT else cut.max_subsets
    return Trial(*network, limit, cut.min_posts)


def sweeps_of(settings: ModelSettings) -> dict[Trial, list[str]]:
    """Every trial, with the sweeps that it is part of. The cheaper ones come first."""
    trials: dict[Trial, list[str]] = {}
    for sweep, trial in _all(current(settings)):
        trials.setdefault(trial, []).append(sweep)
    return trials


def _all(own: Trial) -> Iterator[tuple[str, Trial]]:
    yield "current", own
    # The paper's initial configuration, from which it varies one thing at a time.
    start = replace(own, dropout=0.2, batch_size=32, units=100, bidirectional=False, layers=1)
    for limit in SUBSETS:
        yield "subsets", replace(start, max_subsets=limit, min_posts=1)
    for layers in (1, 2):
        yield "layers", replace(start, layers=layers)
    both_ways = (start, replace(start, bidirectional=True))
    for base in both_ways:
        yield from (("dropout", replace(base, dropout=rate)) for rate in DROPOUTS)
        yield from (("batch_size", replace(base, batch_size=size)) for size in BATCH_SIZES)
    for units, base in product(UNITS, both_ways):
        yield "units", replace(base, units=units)
    for units, base, size, rate in product(UNITS, both_ways, BATCH_SIZES, DROPOUTS):
        yield "grid", replace(base, units=units, batch_size=size, dropout=rate)
