"""The clauses that introduce a list, and the words that mean something else there."""

import numpy as np

from tweetstock_dagster.sentiment.attribution.clauses import Clauses
from tweetstock_dagster.sentiment.attribution.marks import NEW_LINE

# Without a colon, only a line of up to so many words and marks is a heading.
MAX_HEADING = 10
# Words that state a side where they open a clause, as a label or just before a ticker, and what
# they are then read as. There, "shorts" are the author's positions and not the other camp.
LABELS = {"bullish": "longs bulls bull buys in like", "bearish": "shorts bears bear sells out"}
_VERBS = {
    "bullish": "longs entered opened started pick hello",
    "bearish": "shorts closed dropped cut",
}
_BEFORE = "my our top new current best open favorite todays weeks swing dont i just , / and"
_AFTER_LABEL = ": . - -- — – → list today tomorrow"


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
        at = np.flatnonzero(split.among(f"{labels} {_VERBS[meaning]}".split()).take(codes))
        at = at[layout.is_divided[split.rows[at]]]
        clause = clauses.starts.searchsorted(at, "right") - 1
        opens = (clauses.starts[clause] == at) | layout.says(_BEFORE, at - 1)
        is_label = layout.says(labels, at) & layout.says(_AFTER_LABEL, at + 1)
        is_verb = layout.says(_VERBS[meaning], at) & layout.is_ticker(at + 1)
        codes[at[opens & (is_label | is_verb)]] = split.among([meaning]).argmax()
    return codes
