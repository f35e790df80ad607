"""Whose each clause is: the share of its terms that counts for each group of tickers."""

from typing import NamedTuple

import numpy as np
import polars as pl

from tweetstock_dagster.sentiment.attribution.clauses import Clauses
from tweetstock_dagster.sentiment.attribution.headings import find_headings
from tweetstock_dagster.sentiment.attribution.layout import FAINT
from tweetstock_dagster.sentiment.attribution.marks import NEW_LINE
from tweetstock_dagster.sentiment.attribution.relations import find_relations

# A heading, or the sentences that open a post, count this much for a group with a view of its own.
HEADING_SHARE = 0.5
_ECHO = (
    rf"\b(?:too|also|as well|next|follows?|following)(?: ,|[ .!{NEW_LINE}]*$)"
    r"|\b(?:same|likewise|ditto|similarly|(?:so|as) (?:is|are|did|does|will|has)|along with)\b"
    r"|\b(?:as well as|just like|followed by|led by|including|especially|such as)\b"
)


class Shares(NamedTuple):
    """Each `source` counts for its `group`, times `share`."""

    source: np.ndarray
    group: np.ndarray
    share: np.ndarray


def _shares(source: np.ndarray, group: np.ndarray, share: np.ndarray | float = 1) -> Shares:
    return Shares(source, group, np.broadcast_to(share, len(source)))


def _latest(flags: np.ndarray) -> np.ndarray:
    """For each place, the last one up to it whose flag is set; -1 for none."""
    return np.maximum.accumulate(np.where(flags, np.arange(len(flags)), -1))


def share_out(clauses: Clauses, weights: np.ndarray) -> tuple[Shares, pl.DataFrame]:
    """The shares, given what each clause weighs, and the relations whose lean counts.

    A source is a clause, or past the last clause, a row of those relations.
    """
    own = clauses.of_group
    is_faint = np.abs(weights[own]) < FAINT
    relations = find_relations(clauses)
    subject, other, lean, decides = (
        relations[name].to_numpy() for name in ("subject", "other", "lean", "decides")
    )
    leans = (decides | is_faint[subject]) & (lean != 0)
    # "$A +5% vs $B +1%" says what it says of each.
    mirrors = ~decides & ~is_faint[subject] & ((lean != 0) | is_faint[other])
    # Praise after "$A beats $B" is more praise for $A.
    side = np.where(leans, lean, weights[own[subject]])
    moves = (lean != 0) & (weights[own[other]] * side > 0)
    rules = len(weights) + np.arange(leans.sum())

    is_related, kept = np.zeros(len(own), bool), np.ones(len(own))
    is_related[subject[leans]] = is_related[other[leans | mirrors]] = True
    kept[subject[leans]] = kept[other[moves]] = 0
    is_silent = is_faint & ~is_related
    parts = [
        *_context(clauses, is_silent, is_related, kept),
        _shares(own[other[moves]], subject[moves]),
        _shares(own[subject[mirrors]], other[mirrors], -1),
        _shares(rules, subject[leans]),
        _shares(rules, other[leans], -1),
    ]
    return Shares(*map(np.concatenate, zip(*parts, strict=True))), relations.filter(leans)


def _context(
    clauses: Clauses, is_silent: np.ndarray, is_related: np.ndarray, kept: np.ndarray
) -> list[Shares]:
    """The shares in a group's own clause, in its heading, and in the clauses with no ticker."""
    layout, own, rows = clauses.layout, clauses.of_group, clauses.rows
    group, clause = np.arange(len(own)), np.arange(len(rows))
    is_heading = find_headings(clauses)
    heading = _latest(is_heading)[own]
    is_listed = (heading >= 0) & (rows[heading] == layout.rows)
    first_group = layout.rows.searchsorted(layout.rows)

    # A tag has no share, and the hashtags after it are about the group before it.
    is_tag = layout.is_at_end & (clauses.starts[own] == layout.groups.first)
    is_tag &= (group > first_group) & ~is_listed & ~is_related
    owner = _latest(~is_tag)
    speaker = np.where(is_tag, group, _speaker(clauses, is_silent))
    share = np.where(is_silent, 1, HEADING_SHARE)

    # A clause with no ticker goes on about the group before it, or else opens its post.
    loose = np.setdiff1d(clause[~is_heading], own, assume_unique=True)
    before, row_of = own.searchsorted(loose) - 1, np.append(layout.rows, np.int32(-1))
    is_remark = row_of[before] == rows[loose]
    opens = ~is_remark & (row_of[before + 1] == rows[loose])
    # The last opening sentence is about every group, and those before it about the first.
    opening = own[first_group] - 1
    is_opening = np.zeros(len(rows), bool)
    is_opening[loose[opens]] = True
    is_introduced = is_opening[opening] & (group > first_group) & ~is_tag & ~is_listed
    return [
        _shares(own[speaker], owner, kept),
        _shares(heading[is_listed], group[is_listed], share[is_listed]),
        _shares(loose[is_remark], owner[before[is_remark]]),
        _shares(loose[opens], before[opens] + 1, share[before[opens] + 1]),
        _shares(opening[is_introduced], group[is_introduced], share[is_introduced]),
    ]


def _speaker(clauses: Clauses, is_silent: np.ndarray) -> np.ndarray:
    """The group whose clause speaks for each: itself, unless its view goes without saying."""
    layout, own, starts = clauses.layout, clauses.of_group, clauses.starts
    groups, rows, later = layout.groups, layout.rows, layout.followers
    group, cut = np.arange(len(own)), starts[own[later]]

    # "Bought $A at 50 and $B at 20", and "$A is crashing. So is $B".
    looks_back = np.zeros(len(own), bool)
    leader = _latest(~is_silent)[later]
    after = cut + 1 + layout.says("also some more even then and", cut + 1)
    is_next = layout.says(", and & + /", cut) & (groups.first[later] == after)
    view_first = layout.views(starts[own[leader]], groups.first[leader])
    looks_back[later] = is_next & view_first & (leader >= 0) & (rows[leader] == rows[later])
    quiet = np.flatnonzero(is_silent & (np.diff(rows, prepend=-1) == 0) & layout.is_divided[rows])
    words = layout.split.joined(starts[own[quiet]], starts[own[quiet] + 1])
    looks_back[quiet] |= words.str.contains(_ECHO).to_numpy()
    back = _latest(~(looks_back & is_silent))

    # "Acme $A and Bolt $B soar".
    looks_ahead = np.zeros(len(own), bool)
    is_bare = (cut - groups.last[later - 1] <= 2) & (groups.first[later] - cut <= 4)
    looks_ahead[later - 1] = layout.says("and &", cut) & is_bare
    looks_ahead[later - 1] &= ~layout.views(cut, groups.first[later])
    ahead = len(own) - 1 - _latest(~(looks_ahead & is_silent)[::-1])[::-1]
    return np.where(back < group, back, ahead)
