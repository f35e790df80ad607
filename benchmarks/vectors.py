"""What sentiment-specific word vectors change for the LSTM, on posts and on forecasts.

python -m benchmarks.vectors [DATA_DIR]
"""

import sys
from pathlib import Path

import numpy as np
import polars as pl
from sklearn.metrics import roc_auc_score

from benchmarks.models import TARGET, rows_of
from benchmarks.timing import print_markdown
from tweetstock_dagster.models.lstm import LSTMClassifier
from tweetstock_dagster.sentiment.build import corpora
from tweetstock_dagster.sources import synthetic
from tweetstock_dagster.text.tokens import tokens

SEEDS = range(2)


def news(labelled: Path, part: str) -> pl.DataFrame:
    posts = corpora.tfns(labelled, part).filter(pl.col("label") != 0)
    posts = posts.select(words=tokens(pl.col("text")), y=(pl.col("label") > 0).cast(pl.Int64))
    return posts.select("y", subsets=pl.col("words").implode().over(pl.row_index()))


def auc(embeddings: str, train: pl.DataFrame, test: pl.DataFrame) -> str:
    """The mean over the seeds. The last sixth of the training rows says when to stop."""
    cut, aucs = len(train) * 5 // 6, []
    for seed in SEEDS:
        model = LSTMClassifier(embeddings=embeddings, random_state=seed)
        model.fit(train[:cut], train["y"][:cut], (train[cut:], train["y"][cut:].to_numpy()))
        aucs.append(roc_auc_score(test["y"], model.predict_proba(test)[:, 1]))
    return f"{np.mean(aucs):.3f}"


def main(shared: str = "../shared") -> None:
    labelled = Path(shared) / "data/labelled"
    train = news(labelled, "train").sample(fraction=1, shuffle=True, seed=0)
    tasks = {"TFNS": (train, news(labelled, "valid"))}
    for name, accuracy in (("Words allow 80%", 0.8), ("No signal", 0.5)):
        rows = rows_of(synthetic.market(accuracy=accuracy)).drop_nulls(TARGET)
        rows = rows.select("subsets", y=pl.col(TARGET).cast(pl.Int64))
        tasks[name] = rows[:1200], rows[1200:]
    print_markdown(
        ["AUC", *tasks],
        (
            [f"`{embeddings}`", *(auc(embeddings, *task) for task in tasks.values())]
            for embeddings in ("general", "sswn", "labels")
        ),
    )


if __name__ == "__main__":
    main(*sys.argv[1:])
