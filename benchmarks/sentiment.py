"""The scorers' accuracy on held-out labels, what learning adds, and their speed.

python -m benchmarks.sentiment [DATA_DIR]
"""

import json
import sys
import tarfile
import time
from collections.abc import Callable, Iterator
from pathlib import Path

import nltk
import numpy as np
import polars as pl
from sklearn.feature_extraction.text import TfidfVectorizer
from sklearn.linear_model import LogisticRegression
from sklearn.metrics import f1_score, roc_auc_score
from sklearn.model_selection import GridSearchCV
from vaderSentiment.vaderSentiment import SentimentIntensityAnalyzer

from benchmarks.timing import print_markdown
from tweetstock_dagster.sentiment import NEUTRAL_BAND, batches, learning, lexicons, vader_scores
from tweetstock_dagster.sentiment.attribution.tickers import score_tickers
from tweetstock_dagster.sentiment.build import corpora, seeds, sentiwordnet, sswn, term_lists
from tweetstock_dagster.sentiment.scorer import Scorer
from tweetstock_dagster.sentiment.scoring import read, score_texts


def polar(posts: pl.DataFrame) -> pl.DataFrame:
    return posts.filter(pl.col("label") != 0)


def quality(labels: pl.Series, scores: np.ndarray) -> str:
    """AUC and coverage (not called neutral) on the polar posts; macro-F1 on all."""
    truth, called = labels.to_numpy(), np.sign(scores) * (np.abs(scores) >= NEUTRAL_BAND)
    sided = truth != 0
    f1 = f1_score(truth, called, labels=np.unique(truth), average="macro")
    auc = roc_auc_score(truth[sided], scores[sided])
    return f"{auc:.3f} / {(called[sided] != 0).mean():.0%} / {f1:.2f}"


def parts(labelled: Path) -> Iterator[tuple[str, pl.DataFrame]]:
    """SSWN as each of its parts joins."""
    senses = sentiwordnet.read_senses()
    common = sswn.common_senses(senses)
    swn_alone = senses.select("synset", "positive", "negative").unique()
    yield "SSWN: knowledge base of SWN's senses", sswn.general_lexicon(common, swn_alone)
    general = sswn.general_lexicon(common, seeds.classify(senses))
    yield "+ seeds and gloss classifiers", general
    yield "+ the paper's Table 4", sswn.overlay(general, term_lists.paper_terms())
    prior = sswn.with_market_language(general)
    phrase = (pl.col("origin") == "market") & pl.col("term").str.contains(" ")
    yield "+ market words and emoji", prior.remove(phrase)
    yield "+ market phrases", prior
    train = corpora.tfns(labelled, "train")
    yield "+ learning from TFNS train", sswn.learn(prior, train, common["term"])


def accuracy(labelled: Path) -> None:
    sets = {
        "TFNS valid": corpora.tfns(labelled, "valid"),
        "Surge": corpora.surge(labelled),
        "Sentiment140": corpora.sentiment140(labelled),
    }

    def cells(score: Callable[[pl.Series], np.ndarray]) -> list[str]:
        return [quality(posts["label"], score(posts["text"])) for posts in sets.values()]

    def lexicon_cells(lexicon: pl.DataFrame) -> list[str]:
        return cells(lambda texts: Scorer(lexicon).score(read(texts)))

    shipped = lexicons.shipped_scorer("sswn")
    news, _, chat = lexicon_cells(shipped.lexicon)
    rows = [
        ["VADER", *cells(lambda texts: score_texts(texts, shipped)["vader"].to_numpy())],
        ["SWN", *lexicon_cells(lexicons.shipped("swn"))],
        *([name, *lexicon_cells(lexicon)] for name, lexicon in parts(labelled)),
        ["+ learning from Surge: as shipped", news, "not held out", chat],
    ]
    print_markdown(["AUC / coverage / macro-F1", *sets], rows)


def bigram_regression(train: pl.DataFrame, texts: pl.Series) -> np.ndarray:
    """The usual alternative: TF-IDF words and bigrams, with a cross-validated penalty."""
    train, tfidf = polar(train), TfidfVectorizer(ngram_range=(1, 2), sublinear_tf=True)
    model = LogisticRegression(solver="newton-cg")
    search = GridSearchCV(model, {"alpha": [1, 0.3, 0.1, 0.03, 0.01]}, scoring="roc_auc")
    search.fit(tfidf.fit_transform(train["text"]), train["label"].to_numpy())
    return search.decision_function(tfidf.transform(texts))


def adaptation(labelled: Path) -> None:
    chat = corpora.sentiment140(labelled).sample(fraction=1, shuffle=True, seed=0)
    news = corpora.tfns(labelled, "train").sample(fraction=1, shuffle=True, seed=0)
    tasks = {
        "Sentiment140": (chat.head(8000), chat.slice(8000)),
        "TFNS": (news.head(8000), polar(corpora.tfns(labelled, "valid"))),
    }
    prior, rows = lexicons.unlearned(), []
    for name, (pool, test) in tasks.items():
        words = read(test["text"])
        for train in (pool.head(200), pool.head(2000), pool):
            scores = (
                Scorer(prior).score(words),
                Scorer(learning.adapt(prior, train)).score(words),
                bigram_regression(train, test["text"]),
            )
            aucs = (f"{roc_auc_score(test['label'], values):.3f}" for values in scores)
            rows.append([name, f"{len(train):,}", *aucs])
    print_markdown(["AUC", "Labels", "SSWN before", "SSWN after", "Tuned bigram regression"], rows)


def stocknet_texts(data: Path) -> list[str]:
    """StockNet's distinct texts, in the archive's order."""
    with tarfile.open(data / "stocknet-dataset.tar.xz") as archive:
        files = (archive.extractfile(member) for member in archive if "tweet/raw/" in member.name)
        return list(
            dict.fromkeys(json.loads(line)["text"] for file in files for line in file or ())
        )


def speed(texts: list[str]) -> None:
    library, scorer = SentimentIntensityAnalyzer(), lexicons.shipped_scorer("sswn")
    jobs: dict[str, Callable[[], object]] = {
        "vaderSentiment's loop": lambda: [library.polarity_scores(text) for text in texts],
        "`vader_scores`": lambda: vader_scores(texts),
        "SSWN": lambda: batches.in_batches(lambda t: pl.DataFrame(scorer.score(read(t))), texts),
        "SSWN for each ticker": lambda: score_tickers(texts, scorer, {}),
        "All three scorers": lambda: score_texts(texts, scorer),
    }

    def timed(job: Callable[[], object]) -> tuple[float, float]:
        wall, cpu = time.perf_counter(), time.process_time()
        job()
        return time.perf_counter() - wall, time.process_time() - cpu

    best = {name: min(timed(job) for _ in range(3)) for name, job in jobs.items()}
    loop = best["vaderSentiment's loop"][0]
    print_markdown(
        [f"{len(texts):,} distinct texts, best of 3", "Seconds", "CPU seconds", "Speed-up"],
        ([name, f"{s:.2f}", f"{cpu:.2f}", f"{loop / s:.1f}x"] for name, (s, cpu) in best.items()),
    )


def main(shared: str = "../shared") -> None:
    data = Path(shared) / "data"
    nltk.data.path.insert(0, str((data / "nltk_data").resolve()))
    speed(stocknet_texts(data))
    accuracy(data / "labelled")
    adaptation(data / "labelled")


if __name__ == "__main__":
    main(*sys.argv[1:])
