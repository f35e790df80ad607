"""Every scorer. Its columns, its SQL, its studies and its charts follow from its line here.

Every command imports this, so it imports no scorer's module until there are texts to score.
"""

from collections.abc import Callable
from dataclasses import dataclass
from typing import TYPE_CHECKING, Any

from tweetstock_dagster import sentiment

if TYPE_CHECKING:
    from tweetstock_dagster.sentiment.scoring import Batch


@dataclass(frozen=True)
class Score:
    """`of` gives a Series or an array with a score from -1 to 1 for each text of a batch."""

    description: str
    of: Callable[[Batch], Any]


SCORERS = {
    "vader": Score(
        "VADER's compound score.", lambda batch: sentiment.vader.scores(batch.pieces)["compound"]
    ),
    "swn": Score("The SentiWordNet score.", lambda batch: batch.swn.score(batch.words)),
    "sswn": Score("The StockSentiWordNet score.", lambda batch: batch.sswn.score(batch.words)),
}
