"""Seed sets, their expansion over WordNet, and the committee of gloss classifiers."""

import tomllib
from collections.abc import Iterator

import numpy as np
import polars as pl
from nltk.corpus import wordnet
from nltk.corpus.reader.wordnet import Synset
from sklearn.feature_extraction.text import TfidfVectorizer
from sklearn.linear_model import LogisticRegression

from tweetstock_dagster.sentiment.lexicons import DATA

RADII = (0, 2, 4, 6)
POSITIVE, OBJECTIVE, NEGATIVE = 1, 0, -1


def _key(synset: Synset) -> str:
    """As in SentiWordNet, which files satellite adjectives under "a"."""
    return f"{synset.pos().replace('s', 'a')}{synset.offset():08d}"


def read_seeds() -> dict[Synset, int]:
    sets = tomllib.loads((DATA / "seeds.toml").read_text("utf-8"))
    sides = {"positive": POSITIVE, "objective": OBJECTIVE, "negative": NEGATIVE}
    return {wordnet.synset(name): sides[side] for side, names in sets.items() for name in names}


def _related(synset: Synset, side: int) -> Iterator[tuple[Synset, int]]:
    """Relations that keep a side, and antonymy, which reverses it."""
    if side == OBJECTIVE:
        yield from ((other, side) for other in synset.hyponyms())
        return
    for other in (*synset.similar_tos(), *synset.also_sees(), *synset.verb_groups()):
        yield other, side
    for lemma in synset.lemmas():
        for other in (*lemma.derivationally_related_forms(), *lemma.pertainyms()):
            yield other.synset(), side
        for other in lemma.antonyms():
            yield other.synset(), -side


def expand(seeds: dict[Synset, int]) -> Iterator[dict[str, int]]:
    """The labelled synsets at each radius. One reached from two sides at once is left out."""
    labelled, frontier, seen = dict(seeds), seeds, set(seeds)
    for radius in range(max(RADII) + 1):
        if radius in RADII:
            yield {_key(synset): side for synset, side in labelled.items()}
        reached: dict[Synset, set[int]] = {}
        for synset, side in frontier.items():
            for other, other_side in _related(synset, side):
                if other not in seen:
                    reached.setdefault(other, set()).add(other_side)
        seen |= reached.keys()
        frontier = {synset: sides.pop() for synset, sides in reached.items() if len(sides) == 1}
        labelled |= frontier


def classify(senses: pl.DataFrame) -> pl.DataFrame:
    """Each `synset`'s `positive` and `negative` probability, averaged over the radii."""
    synsets = senses.group_by("synset").agg(pl.col("gloss").first()).sort("synset")
    glosses = TfidfVectorizer(sublinear_tf=True, min_df=2).fit_transform(synsets["gloss"])
    outputs = []
    for labelled in expand(read_seeds()):
        sides = synsets["synset"].replace_strict(labelled, default=None, return_dtype=pl.Int64)
        model = LogisticRegression(alpha=0.1, class_weight="balanced", solver="newton-cg", tol=1e-9)
        model.fit(glosses[sides.is_not_null().to_numpy()], sides.drop_nulls().to_numpy())
        outputs.append(model.predict_proba(glosses))
    negative, _, positive = np.mean(outputs, axis=0).T
    # What the two sides share is the classifiers' doubt, not sentiment.
    doubt = np.minimum(positive, negative)
    return synsets.select("synset", positive=positive - doubt, negative=negative - doubt)


def proper_names() -> list[str]:
    """The lemmas that WordNet only ever capitalises."""
    lemmas = {name for synset in wordnet.all_synsets() for name in synset.lemma_names()}
    return sorted({name.lower() for name in lemmas} - lemmas)
