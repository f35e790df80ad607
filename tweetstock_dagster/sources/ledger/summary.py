"""What an ingest did, for the user."""

from collections import Counter
from collections.abc import Collection, Iterator
from dataclasses import dataclass, field
from datetime import date

import polars as pl

from tweetstock_dagster.lake.columns import KEY
from tweetstock_dagster.lake.store import Lake
from tweetstock_dagster.market import prices
from tweetstock_dagster.market.intraday import SPAN
from tweetstock_dagster.sources.files.walk import Problem
from tweetstock_dagster.sources.ledger import selections, staging
from tweetstock_dagster.sources.ledger.counting import new_posts, new_rows
from tweetstock_dagster.sources.ledger.staging import Kind

SHOWN = 10
_NOUNS: dict[Kind, str] = {
    "posts": "Posts",
    "prices": "Price bars",
    "intraday": "Intraday bars",
    "labels": "Labelled texts",
    "links": "Post-ticker links",
    "splits": "Splits",
}
_KEYS: dict[Kind, tuple[str, ...]] = {
    "prices": ("ticker", "session"),
    "intraday": SPAN,
    "labels": ("text", "label", "created_at"),
    "links": ("post_id", "ticker"),
    "splits": ("ticker", "session"),
}
_DATED_BY: dict[Kind, str] = {"prices": "session", "splits": "session", "intraday": "starts_at"}


@dataclass(frozen=True)
class Taken:
    """The rows of one kind. A duplicate repeats a row of this ingest or of an earlier one.

    `differing` counts the duplicate bars that have another close.
    """

    rows: int
    duplicates: int
    first: date | None = None
    last: date | None = None
    tickers: tuple[str, ...] = ()
    differing: int = 0


@dataclass
class Summary:
    """`formats` counts the files taken in, and `known` those that the lake already had.

    `replaced` counts the earlier readings that gave way to one with other options. `notes`
    counts rows by what there is to say of them; one about a whole file has no count.
    """

    formats: Counter[str] = field(default_factory=Counter)
    taken: dict[Kind, Taken] = field(default_factory=dict)
    rejected: Counter[str] = field(default_factory=Counter)
    notes: Counter[str] = field(default_factory=Counter)
    known: int = 0
    replaced: int = 0
    problems: list[Problem] = field(default_factory=list)

    @property
    def failed(self) -> list[Problem]:
        return [problem for problem in self.problems if problem.failed]

    @property
    def skipped(self) -> list[str]:
        return [problem.name for problem in self.problems if not problem.failed]

    def count(self, lake: Lake, entries: pl.DataFrame, before: pl.DataFrame) -> None:
        """Fills in the figures of the ledger's new entries. `before` is the ledger without them."""
        earlier = staging.ledger(lake).join(entries, on="file_id", how="anti")
        self.replaced = before.join(earlier, on="file_id", how="anti").height
        earlier = staging.intact(lake, earlier)
        self.formats.update(entries["format"])
        for kind in _NOUNS:
            if entries[kind].sum():
                self.taken[kind] = _taken(lake, kind, entries, earlier.filter(pl.col(kind) > 0))
        if "prices" in self.taken and self.taken["prices"].duplicates:
            self.notes.update(dict.fromkeys(_disagreements(lake, entries), 0))
        if "splits" in self.taken:
            self.notes.update(dict.fromkeys(_real_moves(lake, self.taken["splits"].tickers), 0))
        reasons = staging.scan(lake, "rejected", entries).group_by("reason").len().sort("reason")
        self.rejected.update(dict(reasons.collect().rows()))

    def lines(self) -> list[str]:
        lines = [f"Read {_files(count)}: {name}" for name, count in self.formats.most_common()]
        for kind, taken in self.taken.items():
            line = f"{_NOUNS[kind]}: {taken.rows - taken.duplicates:,} new"
            line += f", {taken.duplicates:,} duplicates"
            line += f" ({taken.differing:,} with another close)" if taken.differing else ""
            line += f", from {taken.first} to {taken.last}" if taken.first else ""
            line += f", tickers {_some(taken.tickers)}" if taken.tickers else ""
            lines.append(line)
        for reason, count in self.rejected.most_common():
            lines.append(f"Rejected {count:,} (see rejected_rows): {reason}")
        lines += [f"{note}: {count:,}" if count else note for note, count in self.notes.items()]
        if self.replaced:
            lines.append(f"Replaced a reading with other options: {_files(self.replaced)}")
        if self.known:
            lines.append(f"Not read again, as the lake has the same content: {_files(self.known)}")
        lines += [f"Skipped, not data: {name}" for name in self.skipped[: 2 * SHOWN]]
        if len(self.skipped) > 2 * SHOWN:
            lines.append(f"Skipped, not data: {len(self.skipped) - 2 * SHOWN:,} more")
        return lines


def _taken(lake: Lake, kind: Kind, entries: pl.DataFrame, earlier: pl.DataFrame) -> Taken:
    rows = staging.scan(lake, kind, entries)
    days = pl.col(_DATED_BY.get(kind, "created_at")).cast(pl.Date)
    tickers = pl.col("source_tickers").explode() if kind == "posts" else pl.col("ticker")
    figures = {"rows": pl.len()}
    if kind != "links":
        figures |= {"first": days.min(), "last": days.max()}
    if kind != "labels":
        figures["tickers"] = tickers.drop_nulls().unique().sort().implode()
    row = rows.select(**figures).collect().row(0, named=True)
    row["tickers"] = tuple(row.get("tickers", ()))
    before = (
        staging.needed_bars(lake, earlier)
        if kind == "prices"
        else staging.scan(lake, kind, earlier)
    )
    new = (
        new_posts(lake, entries, earlier)
        if kind == "posts"
        else new_rows(rows, before, _KEYS[kind])
    )
    if kind in staging.BAR_KINDS and new < row["rows"]:
        rows, before = (f.with_columns(pl.col("close").round_sig_figs(4)) for f in (rows, before))
        row["differing"] = new_rows(rows, before, (*_KEYS[kind], "close")) - new
    return Taken(duplicates=row["rows"] - new, **row)


def _staged_bars(lake: Lake, tickers: Collection[str]) -> pl.DataFrame:
    """Files that have lost their rows are for `verify` to report."""
    return selections.prices(lake, tickers, staging.intact(lake, staging.ledger(lake)))


def _disagreements(lake: Lake, entries: pl.DataFrame) -> Iterator[str]:
    tickers = set(entries["price_tickers"].explode().drop_nulls())
    found = prices.disagreements(prices.merge(_staged_bars(lake, tickers)))
    found = found.filter(pl.col("file").is_in(entries["file"].to_list()))
    if len(found):
        first = found.sort(pl.col("field") != "close", maintain_order=True).row(0, named=True)
        yield (
            f"Bars on which files disagree: {found.n_unique(KEY):,}. The later ingest wins, as "
            f"with {first['ticker']}'s {first['field']} on {first['session']}: "
            f"{first['value']:.10g}, not {first['other_value']:.10g} (see price_disagreements)"
        )


def _real_moves(lake: Lake, tickers: Collection[str]) -> Iterator[str]:
    """A list that lacks a split would turn it into a crash, so the user is shown each such day."""
    staged, listed = _staged_bars(lake, tickers), selections.splits(lake)
    doubtful = prices.merge(staged).filter(break_reason="suspected_split")
    settled = prices.merge(staged, listed).filter(pl.col("break_reason").is_null())
    real = doubtful.join(settled, on=KEY, how="semi").join(
        listed.filter(pl.col("ratio") != 1), on=KEY, how="anti"
    )
    if len(real):
        days = tuple(
            f"{ticker} on {session}" for ticker, session in real.select(KEY).sort(KEY).rows()
        )
        yield f"Jumps that have no listed split, and count as real moves: {_some(days)}"


def _files(count: int) -> str:
    return f"{count:,} file" + "s" * (count != 1)


def _some(names: tuple[str, ...]) -> str:
    more = f" and {len(names) - SHOWN:,} more" if len(names) > SHOWN else ""
    return ", ".join(names[:SHOWN]) + more
