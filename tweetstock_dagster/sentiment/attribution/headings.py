"""The clauses that introduce a list, and the words that mean something else there."""

import numpy as np

from tweetstock_dagster.sentiment.attribution.clauses import Clauses
from tweetstock_dagster.sentiment.attribution.marks import NEW_LINE

# Without a colon, only a line of up to so many words and marks is a heading.
MAX_HEADING = 10
# As a label, "shorts" are the author's positions, and not the other camp.
LABELS = {"bullish": "longs bulls buys", "bearish": "shorts bears sells"}
_BEFORE_LABEL = "my our top new current best open favorite todays , / and"
_AFTER_LABEL = ": . - -- — – → today tomorrow for this"


def find_headings(clauses: Clauses) -> np.ndarray:
    """For each clause: whether it names no ticker, and introduces those after it."""
    layout, starts, rows = clauses.layout, clauses.starts, clauses.rows
    has_group = np.zeros(len(rows), bool)
    has_group[clauses.of_group] = True
    colons = np.flatnonzero(layout.split.among([":"]).take(layout.split.codes))
    has_colon = np.diff(colons.searchsorted(starts)) > 0

    # Where a post opens with no ticker, its short lines are headings too.
    opening = rows.searchsorted(rows)
    ends_line = layout.says(NEW_LINE, starts[1:] - 1)
    index = np.arange(len(rows))
    is_line = ends_line & (np.roll(ends_line, 1) | (opening == index))
    is_title = is_line & (np.diff(starts) <= MAX_HEADING) & ~has_group[opening]

    last_group = np.full(len(layout.split), -1)
    last_group[layout.rows] = clauses.of_group
    return ~has_group & (index < last_group[rows]) & (has_colon | is_title)


def with_labels_read(clauses: Clauses) -> np.ndarray:
    """The codes of the words, with "Shorts: $A" as "bearish: $A"."""
    layout, split = clauses.layout, clauses.layout.split
    codes = split.codes.copy()
    for meaning, labels in LABELS.items():
        at = np.flatnonzero(split.among(labels.split()).take(codes))
        at = at[layout.is_divided[split.rows[at]]]
        clause = clauses.starts.searchsorted(at, "right") - 1
        opens = (clauses.starts[clause] == at) | layout.says(_BEFORE_LABEL, at - 1)
        closes = layout.says(_AFTER_LABEL, at + 1) | layout.is_ticker(at + 1)
        codes[at[opens & closes]] = split.among([meaning]).argmax()
    return codes
