"""The editable term lists under `data/`. Their syntax is described in `data/market/README.md`."""

import re
from collections.abc import Iterable, Iterator
from pathlib import Path

import polars as pl

from tweetstock_dagster.errors import UserError
from tweetstock_dagster.sentiment.lexicons import DATA
from tweetstock_dagster.sentiment.words import as_terms

_INNERMOST_CHOICE = re.compile(r"\[([^\[\]]*)\]")


def alternatives(pattern: str) -> list[str]:
    """The phrases of a pattern: `[go|] up` is "go up" and "up"."""
    choice = _INNERMOST_CHOICE.search(pattern)
    if choice is None:
        return [pattern]
    before, after = pattern[: choice.start()], pattern[choice.end() :]
    options = (alternatives(before + option + after) for option in choice[1].split("|"))
    return list(dict.fromkeys(phrase for phrases in options for phrase in phrases))


def _patterns(paths: Iterable[Path]) -> Iterator[tuple[float, list[str]]]:
    sets: dict[str, str] = {}
    for path in paths:
        for number, line in enumerate(path.read_text("utf-8").splitlines(), 1):
            if not line.strip() or line.startswith("#"):
                continue
            head, _, body = line.partition(": ")
            try:
                body = re.sub(r"@\w+", lambda name: sets[name[0]], body)
                if head.startswith("@"):
                    sets[head] = f"[{body}]"
                    continue
                if not body or abs(score := float(head)) > 1:
                    raise ValueError(repr(head))
                if body.count("[") != body.count("]"):
                    raise ValueError("a bracket")
            except (KeyError, ValueError) as error:
                raise UserError(
                    f"{path}, line {number}: {error} is not understood. Write `SCORE: term, term` "
                    "with a score from -1 to 1, and define each @set before its use."
                ) from None
            yield from ((score, alternatives(pattern)) for pattern in body.split(", "))


def read_terms(paths: Iterable[Path], origin: str) -> pl.DataFrame:
    """The lists' entries. Of two patterns that give one term, the narrower wins, then the later."""
    patterns = sorted(_patterns(paths), key=lambda pattern: -len(pattern[1]))
    rows = [(phrase, score) for score, phrases in patterns for phrase in phrases]
    terms = pl.DataFrame(rows, schema=["term", "score"], orient="row")
    return (
        terms.select(term=as_terms(terms["term"]), pos=pl.lit("any"), score="score")
        .filter(pl.col("term") != "")
        .unique("term", keep="last")
        .with_columns(origin=pl.lit(origin))
        .sort("term")
    )


def market_terms() -> pl.DataFrame:
    return read_terms(sorted((DATA / "market").glob("*.txt")), "market")


def paper_terms() -> pl.DataFrame:
    """The paper's Table 4, scored by equation 2."""
    table = pl.read_csv(DATA / "paper_table4.csv", comment_prefix="#", glob=False)
    score = pl.col("positive") - pl.col("negative")
    return table.select("term", "pos", score=score, origin=pl.lit("paper"))


def names() -> list[str]:
    """Companies and people whose names are also ordinary words."""
    lines = (DATA / "names.txt").read_text("utf-8").splitlines()
    return [name for line in lines if not line.startswith("#") for name in line.split()]
