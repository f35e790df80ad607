"""SSWN's score for each ticker that a text names."""

from collections.abc import Iterable

import numpy as np
import polars as pl

from tweetstock_dagster.sentiment import batches, context
from tweetstock_dagster.sentiment.attribution.clauses import Clauses
from tweetstock_dagster.sentiment.attribution.headings import LABELS, with_labels_read
from tweetstock_dagster.sentiment.attribution.layout import Layout
from tweetstock_dagster.sentiment.attribution.marks import read_marked
from tweetstock_dagster.sentiment.attribution.shares import share_out
from tweetstock_dagster.sentiment.registry import SCORERS
from tweetstock_dagster.sentiment.scorer import Scorer, squeeze
from tweetstock_dagster.sentiment.scoring import score_texts
from tweetstock_dagster.sentiment.words import Words
from tweetstock_dagster.text.mentions import Names
from tweetstock_dagster.text.split import Split, applied
from tweetstock_dagster.text.tokens import without_links


class Attribution:
    """Some texts in clauses: the `words` and `hits` of each, and whose they are.

    A source is a clause, or past the last clause, one of the `relations`.
    """

    def __init__(self, texts: pl.Series, scorer: Scorer, names: Names) -> None:
        # Reposts and bots' posts often differ only in their links, and are read once.
        plain = applied(texts, without_links(pl.first()).str.strip_chars(" ")).alias("text")
        copies = (
            plain.to_frame().with_row_index("row").group_by("text", maintain_order=True).agg("row")
        )
        self._copies, texts = copies["row"], copies["text"]
        # One more text puts the words that labels are read as among the distinct ones.
        marked = read_marked(pl.concat([texts, pl.Series([" ".join(LABELS)])]), names)
        vocabulary = Words(marked.split)
        layout = Layout(marked, scorer.lone_scores(vocabulary))
        clauses = Clauses(layout)
        by_clause = Split(marked.split.distinct, with_labels_read(clauses), clauses.starts)
        is_word = marked.is_word.take(by_clause.codes)
        self.words = vocabulary.rearranged(by_clause.only(np.flatnonzero(is_word)))
        self.hits = scorer.unscaled_hits(self.words)
        weights = np.bincount(self.hits.row, scorer.weights(self.hits), len(clauses.rows))
        shares, self.relations = share_out(clauses, weights)
        self.weights = np.append(weights, self.relations["lean"].to_numpy())

        # A ticker that a clause names twice, as in "Apple $AAPL", is in it once.
        groups, codes = layout.groups, marked.split.codes
        members = pl.DataFrame({"group": groups.of_place, "code": codes.take(groups.places)})
        keys = (
            clauses.of_group.take(groups.of_place) * len(marked.symbols)
            + members["code"].to_numpy()
        )
        self._members = members.filter(pl.Series(keys).is_first_distinct())
        self._symbols, self._shares = marked.symbols, shares
        self._rows = layout.rows
        lengths = np.bincount(clauses.rows, self.words.split.lengths, len(marked.split))
        self._brevity = context.brevity(lengths).take(self._rows)

    def scores(self) -> pl.DataFrame:
        """`row`, `ticker` and `sswn`, in the order in which each text names its tickers."""
        shares, group = self._shares, self._members["group"].to_numpy()
        weights = self.weights.take(shares.source) * shares.share
        totals = np.bincount(shares.group, weights, len(self._rows)) * self._brevity
        members = self._members.select("code", row=self._rows.take(group))
        keys = members["row"].to_numpy() * np.int64(len(self._symbols)) + members["code"].to_numpy()
        _, first, key = np.unique(keys, return_index=True, return_inverse=True)
        sums = np.bincount(first.take(key), totals.take(group))
        first.sort()
        scores = members[first].with_columns(sswn=squeeze(sums.take(first)))
        return self._for_each_copy(scores).select("row", "ticker", "sswn")

    def shares(self) -> pl.DataFrame:
        """The `share` of each `source`'s weight that counts for each `row` and `ticker`."""
        shares = pl.DataFrame(self._shares._asdict()).with_columns(
            row=self._rows.take(self._shares.group),
            share=self._brevity.take(self._shares.group) * self._shares.share,
        )
        shares = shares.filter(pl.col("share") != 0).join(self._members, on="group")
        return self._for_each_copy(shares).select("row", "source", "share", "ticker")

    def _for_each_copy(self, rows: pl.DataFrame) -> pl.DataFrame:
        """Rows about the distinct texts as rows about all, with the `ticker` of each `code`."""
        rows = rows.with_columns(row=self._copies.gather(rows["row"])).explode("row")
        rows = rows.sort("row", maintain_order=True)
        return rows.with_columns(ticker=self._symbols.gather(rows["code"]))


def score_tickers(texts: Iterable[str | None], scorer: Scorer, names: Names) -> pl.DataFrame:
    """A row for each text and ticker that it names: the text's `row`, `ticker` and `sswn`."""

    def score(some: pl.Series) -> pl.DataFrame:
        return Attribution(some, scorer, names).scores()

    return batches.in_batches(score, texts, numbered="row")


def scores_by_ticker(texts: pl.Series, scorer: Scorer, names: Names) -> pl.DataFrame:
    """`score_tickers`, with the whole text's score of each other scorer."""
    own = score_tickers(texts, scorer, names)
    whole = score_texts(texts, scorer, without="sswn")[own["row"]]
    return own.hstack(whole).select("row", "ticker", *SCORERS)
