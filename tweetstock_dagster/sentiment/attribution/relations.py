"""Comparisons and swaps: what is good for one group of tickers is bad for the other."""

from typing import NamedTuple

import numpy as np
import polars as pl

from tweetstock_dagster.sentiment.attribution.clauses import Clauses
from tweetstock_dagster.sentiment.context import NEGATORS

# How many words before the first group, between the two, and after the second, a pattern sees.
LEAD, MAX_GAP, TAIL = 7, 10, 5


class Relation(NamedTuple):
    """`pattern` is found in the words up to the second group, in which @ is the first group.

    `lean` is what it says of its subject: the first group, or the second if it is `reversed`. If it
    `decides`, the subject's clause says nothing more. Otherwise that clause decides, and the lean
    counts only where it states no view. `then` must match the words after the second group.
    """

    name: str
    pattern: str
    lean: float
    decides: bool = True
    reversed: bool = False
    then: str = ""


def _any(words: str) -> str:
    """One of these words, in any regular inflection."""
    stems = (f"{word.removesuffix('e')}{word[-1]}?" for word in words.split())
    return rf"\b(?:{'|'.join(stems)})(?:e?s|ed|ing?)?\b"


# A pattern sees a comma in place of each of these.
_BREAKS = r" (?:(?:but|while|whereas|as|and|because|after|so)\b|[/—–-]+\B)"
_FEW = r"(?: [^ ,]+){0,5}?"
_HELD = (
    r"(?: (?:shares?|stock|position|stake|calls|money|profits|gains|today|back|out|at [0-9.]+))*"
)
_THE = r"(?: (?:the|an?|my|some|more|its|rival|peer|buying|owning|holding|shares of))*$"
_SWAP = _any(
    """swap switch rotate rotation move shift trade roll flip exchange convert reallocate sell sold
    dump ditch drop trim exit leave left close liquidate abandon out rid"""
)
_PUT = _any("put move roll rotate switch shift swap go went jump plow reinvest")
_WIN = _any(
    """beat beaten outperform outpace outshine outsell outsold outgrow outrun outdo outclass crush
    destroy kill smoke trounce overtake overtook surpass tops eclipse dethrone dominate eat ate
    leapfrog bury demolish disrupt replace defeat trumps unseat sue"""
)
_TAKE = _any("take took steal stole win won gain grab poach")
_LOSE = _any("lose lost cede bleed")
_LAG = _any("lag trail underperform")
_BEATS = r"(?:the floor with|(?:circles|rings|laps) around|blows? away|edge (?:on|over)|lunch of)"
_BESTED = "(?:in (?:the|its) dust|behind|to shame|out of the water|away|for (?:breakfast|lunch))"
_BELITTLED = "(?:look|seem) (?:like a (?:joke|toy|dinosaur)|bad|silly|stupid|slow|old|expensive)"
_NO_MATCH = r"(?:compete with|keep up with|hold a candle to|touch|compare to|a chance against)"
_FALLS_SHORT = (
    r"(?:nothing on|is no|nowhere (?:near|close to)(?: , \S+ ,| \S+ than)?|pales(?: \S+){0,2} to"
    r"|poor mans|(?:wannabe|knockoff|copy) of)"
)
_MONEY = "(?:proceeds|profits|gains|money|cash)"
_NOT = rf"\b(?:{'|'.join(word for word in NEGATORS if word != 'less')})\b"
_BESIDE = "(?:relative|compared|comparison|next) (?:to|with)"

# The first that fits is the pair's relation.
RELATIONS = (
    Relation("swap", rf"{_any('replace swap')}{_FEW} @{_HELD} with{_THE}", -0.8),
    Relation("swap", rf"{_SWAP}{_FEW} @{_HELD} (?:for|(?:, )?into|to|towards?|→){_THE}", -0.8),
    Relation(
        "swap", rf"(?:{_PUT}|{_MONEY}) from @{_HELD} (?:into|to){_THE}|\bout @(?: ,)? in$", -0.8
    ),
    Relation("swap", rf"@{_FEW}(?: ,{_FEW})? {_PUT}{_FEW} into{_THE}", -0.8),
    Relation("swap", rf"@{_FEW} (?:in favou?r of|to fund){_THE}|\bwhy{_FEW} @{_FEW} when\b", -0.8),
    Relation("swap", rf"\b(?:into|{_SWAP} to) @{_HELD}(?: ,)? (?:from|out of){_THE}", 0.8),
    Relation("swap", rf"@{_FEW} (?:with|using){_FEW} {_MONEY} (?:from|of){_FEW}$", 0.8),
    Relation("loses to", rf"@{_FEW} (?:{_LOSE}{_FEW} to|{_WIN} by|behind|<(?: <)*){_THE}", -0.8),
    Relation("loses to", rf"@{_FEW} (?:{_LAG}|inferior to){_THE}", -0.8),
    Relation("beats", rf"@{_FEW} (?:{_WIN}(?: out)?|>(?: >)*|ahead of|superior to){_THE}", 0.8),
    Relation("beats", rf"@{_FEW} {_TAKE}{_FEW} (?:from|against|over){_THE}", 0.8),
    Relation("beats", rf"@{_FEW} (?:{_NOT}{_FEW} {_NO_MATCH}|no match for){_THE}", 0.8),
    Relation("beats", rf"@{_FEW} (?:{_any('leave put blow')}|left|blew)$", 0.8, then=_BESTED),
    Relation("beats", rf"@{_FEW} (?:{_any('make')}|made)$", 0.8, then=_BELITTLED),
    Relation("swap", rf"@{_FEW} (?:with|using) (?:my|the)$", 0.8, then=_MONEY),
    Relation("beats", rf"@{_FEW} {_BEATS}{_THE}", 0.8),
    Relation("loses to", rf"@{_FEW} {_FALLS_SHORT}{_THE}", -0.8),
    Relation("preference", rf"{_any('prefer')}{_FEW} @{_FEW} to{_THE}", 0.8),
    Relation("loses to", rf"{_any('like trust love want')} @(?: \S+){{0,2}} less than$", -0.8),
    Relation("comparison", rf"@{_FEW}(?: , [^,]+)? than{_FEW}$", 0.6, decides=False),
    Relation("comparison", rf"@{_FEW}(?: ,)? (?:over|instead of){_THE}", 0.6, decides=False),
    Relation("contrast", rf"@.* (?:not|never|unlike|except|expense of){_THE}", 0.3, decides=False),
    Relation(
        "contrast", r"\b(?:unlike|instead of|rather than|compared \w+) @", 0.3, False, reversed=True
    ),
    Relation(
        "pair",
        rf"@{_FEW} (?:vs|versus|against|{_BESIDE})(?: \.)?{_THE}",
        0,
        decides=False,
    ),
    Relation("swap", rf"{_SWAP}{_FEW} @.* (?:for|into|to|with){_THE}", 0, decides=False),
)
# "$A earnings beat $B" and "$A is getting crushed $B" only tag $B on.
_NO_OBJECT = (
    rf"\b(?:earnings|eps|revenue|a|big|huge|nice|great|double|getting|gets?|got|be|been) {_WIN}$"
    r"|\b(?:game|party|is|its|all) over$"
)


def _fits(relation: Relation) -> pl.Expr:
    fits = pl.col("said").str.contains(relation.pattern)
    return fits & pl.col("tail").str.contains(f"^{relation.then}") if relation.then else fits


def find_relations(clauses: Clauses) -> pl.DataFrame:
    """Each related pair of groups: its `subject` and the `other`, with a `Relation`'s fields."""
    layout, own = clauses.layout, clauses.of_group
    groups, later = layout.groups, layout.followers
    later = later[groups.first[later] - groups.last[later - 1] <= MAX_GAP + 1]
    first = groups.first[later - 1]
    lead = layout.split.joined((first - LEAD).clip(clauses.starts[own[later - 1]]), first)
    between = layout.split.joined(groups.last[later - 1] + 1, groups.first[later])
    end = groups.last[later] + 1
    tail = layout.split.joined(end, np.minimum(end + TAIL, clauses.starts[own[later] + 1]))

    words, second = pl.col("words"), pl.col("second")
    # "Not as good as" is "not better than", and "twice as fast as" is "faster than".
    said = words.str.replace(rf"((?:{_NOT}|twice|times|[0-9]x).*) as (\S+) as$", "$1 $2 than")
    said = said.str.replace_all(_BREAKS, " ,")
    fits = (pl.when(_fits(relation)).then(n) for n, relation in enumerate(RELATIONS))
    pairs = (
        pl.DataFrame({"second": later, "words": lead + " @ " + between, "tail": tail})
        .remove(words.str.contains(_NO_OBJECT))
        .with_columns(said=said)
        .with_columns(relation=pl.coalesce(fits))
        .drop_nulls("relation")
    )
    table = pl.DataFrame(RELATIONS, schema_overrides={"lean": pl.Float64}, orient="row")
    denied = pl.col("decides") & words.str.contains(f"@.*{_NOT}|{_NOT}(?: [^ ,]+){{0,2}} @")
    # A relation that says "no" itself is not denied by that.
    denied &= ~words.str.contains(" (?:nothing on|is no)$| nowhere (?:near|close)")
    return pairs.hstack(table[pairs["relation"]]).select(
        "name",
        "words",
        "decides",
        lean=pl.when(denied).then(-pl.col("lean")).otherwise("lean"),
        subject=pl.when("reversed").then(second).otherwise(second - 1),
        other=pl.when("reversed").then(second - 1).otherwise(second),
    )
