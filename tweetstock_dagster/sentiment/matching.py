"""Finds a lexicon's terms in all texts at once, by walking a trie one word at a time."""

from typing import NamedTuple

import numpy as np
import polars as pl

from tweetstock_dagster.sentiment.words import Words
from tweetstock_dagster.text.split import ranges

MAX_SKIPPED = 4
# A match's cost breaks ties between terms that cover the same words.
_INFLECTED, _SKIPPED = 1, 16


class Matches(NamedTuple):
    """Where terms were found: positions among all the words, with `last` included."""

    first: np.ndarray
    last: np.ndarray
    term: np.ndarray

    def take(self, which: np.ndarray) -> Matches:
        return Matches(*(column[which] for column in self))

    def join(self, other: Matches) -> Matches:
        return Matches(*map(np.concatenate, zip(self, other, strict=True)))


class Trie:
    """A word of a term matches itself and its inflections, so "beat" finds "beats" but not back.

    Node 0 is a dead end, and the nodes up to `len(vocabulary)` are the first words themselves.
    """

    def __init__(self, terms: pl.Series) -> None:
        words = terms.str.split(" ").alias("word").to_frame().with_row_index("term")
        words = words.with_columns(size=pl.col("word").list.len()).explode("word")
        self.vocabulary = words.select(pl.col("word").unique(maintain_order=True))
        self.vocabulary = self.vocabulary.with_row_index("id", 1).cast({"id": pl.Int32})
        self._width = len(self.vocabulary) + 1
        ids = self._ids(words["word"])
        sizes = terms.str.count_matches(" ", literal=True).to_numpy().astype(np.intp) + 1
        starts = np.cumsum(sizes) - sizes

        nodes, levels, count = ids[starts].astype(np.int64), [np.empty(0, np.int64)], self._width
        for depth in range(1, sizes.max(initial=0)):
            longer = np.flatnonzero(sizes > depth)
            edges = nodes[longer] * self._width + ids[starts[longer] + depth]
            edges, child = np.unique(edges, return_inverse=True)
            nodes[longer] = count + child
            levels.append(edges)
            count += len(edges)
        # Sorted, since each level's parents come after the level before. Edge i leads to node
        # `width + i`.
        self._edges = np.concatenate(levels)
        self._term = np.full(count, -1, np.int32)
        self._term[nodes] = np.arange(len(terms))
        self._branches = np.zeros(count, bool)
        self._branches[self._edges // self._width] = True
        # Most steps lead nowhere, and a bit table says so far sooner than a search.
        self._maybe = np.zeros(1 << 21, bool)
        self._maybe[self._edges & (len(self._maybe) - 1)] = True

    def _ids(self, words: pl.Series) -> np.ndarray:
        found = pl.LazyFrame({"word": words})
        found = found.join(self.vocabulary.lazy(), on="word", how="left", maintain_order="left")
        return found.select(pl.col("id").fill_null(0)).collect(engine="in-memory")["id"].to_numpy()

    def _forms(self, words: Words) -> tuple[np.ndarray, np.ndarray]:
        """The id of each distinct word as written, and of its base form; 0 for none."""
        if self not in words.forms:
            words.forms[self] = self._find_forms(words)
        return words.forms[self]

    def _find_forms(self, words: Words) -> tuple[np.ndarray, np.ndarray]:
        ids = self._ids(pl.concat([words.split.distinct, words.bases["base"]]))
        exact, candidates = np.split(ids, [len(words.split.distinct)])
        known = np.flatnonzero(candidates)
        codes, likeliest = np.unique(words.bases["code"].to_numpy()[known], return_index=True)
        base = np.zeros_like(exact)
        base[codes] = candidates[known[likeliest]]
        return exact, base

    def _step(self, nodes: np.ndarray, ids: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        """Which of the nodes have an edge for their word, and where those lead."""
        keys = nodes * self._width + ids
        which = np.flatnonzero(self._maybe.take(keys & (len(self._maybe) - 1)))
        edge = self._edges.searchsorted(keys[which])
        real = self._edges.take(edge, mode="clip") == keys[which]
        return which[real], edge[real] + self._width

    def _lone(self, exact: np.ndarray, base: np.ndarray) -> np.ndarray:
        return np.where(self._term[exact] >= 0, self._term[exact], self._term[base])

    def lone_terms(self, words: Words) -> np.ndarray:
        """The term that each distinct word is by itself; -1 for none."""
        return self._lone(*self._forms(words))

    def find(self, words: Words) -> Matches:
        """The phrases, and then the terms among the words that are left."""
        exact, base = self._forms(words)
        phrases = _longest(*self._phrases(words, exact, base))
        term_of = self._lone(exact, base)
        alone = (term_of >= 0).take(words.split.codes)
        alone[spans(phrases)] = False
        at = np.flatnonzero(alone)
        return phrases.join(Matches(at, at, term_of.take(words.split.codes.take(at))))

    def _phrases(self, words: Words, exact: np.ndarray, base: np.ndarray) -> list[np.ndarray]:
        """Every match of two words or more: its first and last place, its term and its cost."""
        codes = words.split.codes
        opens_text = np.zeros(len(codes) + 1, bool)
        opens_text[words.split.offsets] = True

        # A walk is a column of: first place, current place, node, cost.
        def begin(ids: np.ndarray, cost: int) -> np.ndarray:
            at = np.flatnonzero(self._branches[ids].take(codes) & ~opens_text[1:])
            return np.stack([at, at, ids.take(codes.take(at)), np.full(len(at), cost)])

        walks = np.hstack([begin(exact, 0), begin(base, _INFLECTED)])
        found = [walks[:, :0]]
        while walks.size:
            walks[1] += 1
            code = codes.take(walks[1])
            skipping = walks.take(np.flatnonzero(words.is_filler.take(code)), axis=1)
            skipping[3] += _SKIPPED
            onward = [skipping[:, skipping[3] < _SKIPPED * (MAX_SKIPPED + 1)]]
            for ids, cost in ((exact, 0), (base, _INFLECTED)):
                which, nodes = self._step(walks[2], ids.take(code))
                moved = walks.take(which, axis=1)
                moved[2] = nodes
                moved[3] += cost
                found.append(moved[:, self._term[nodes] >= 0])
                onward.append(moved[:, self._branches[nodes]])
            walks = np.hstack(onward)
            walks = walks[:, ~opens_text[walks[1] + 1]]
        first, last, node, costs = np.hstack(found)
        return [first, last, self._term[node], costs]


def _longest(first: np.ndarray, last: np.ndarray, term: np.ndarray, cost: np.ndarray) -> Matches:
    """Matches that share no word. Of two that overlap, the longer wins, and else the later: in
    "don't buy calls", "buy calls" wins over "don't buy", and is then negated."""
    order = np.lexsort((term, cost, -last, first))
    outermost = order[np.diff(np.maximum.accumulate(last[order]), prepend=-1) > 0]
    found = Matches(first, last, term).take(outermost)
    size = found.last - found.first - cost[outermost] // _SKIPPED
    kept = np.ones(len(size), bool)
    clashes = np.flatnonzero(found.last[:-1] >= found.first[1:])[::-1]
    ends = found.first.searchsorted(found.last[clashes], "right")
    for i, end in zip(clashes.tolist(), ends.tolist(), strict=True):
        if any(kept[rival] and size[rival] >= size[i] for rival in range(i + 1, end)):
            kept[i] = False
        else:
            kept[i + 1 : end] = False
    return found.take(kept)


def spans(matches: Matches) -> np.ndarray:
    """The place of every word in the matches."""
    return ranges(matches.first, matches.last + 1)
