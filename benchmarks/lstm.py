"""The LSTM's training loop beside a plain Keras `fit`, on StockNet's training sets.

All train the same Keras model from the same weights, in batches of 8, each in a fresh process with
its own default threads. Real returns cannot be learned, so each subset gets a coin-flip label and
one planted word that agrees with it 80% of the time: the best possible loss is 0.500.
"""

import multiprocessing
import os
import sys
import tempfile
import time
from concurrent.futures import ProcessPoolExecutor
from pathlib import Path

import numpy as np
import polars as pl
from sklearn.metrics import log_loss

from benchmarks.timing import print_markdown
from tweetstock_dagster.engine.execute import build
from tweetstock_dagster.lake.store import Lake
from tweetstock_dagster.models import encoding, vectors
from tweetstock_dagster.models.encoding import Sequences
from tweetstock_dagster.settings.models import LstmSettings
from tweetstock_dagster.sources.ledger.ingest import ingest
from tweetstock_dagster.training import dataset

TRAIN, VALIDATION, EPOCHS = 6000, 2000, 2
LSTM = LstmSettings()
OURS = "tweetstock"
PADDED = "Keras `fit`, padded to the longest subset"
BUCKETED = "Keras `fit`, given tweetstock's batches of like length"


def planted_subsets(shared: Path) -> tuple[pl.Series, np.ndarray]:
    with tempfile.TemporaryDirectory() as folder:
        lake = Lake.open(folder)
        ingest(lake, [shared / "data" / "stocknet-dataset.tar.xz"])
        build(lake, "features", ["training_sets"])
        subsets = dataset.load(lake, text=True)["subsets"].drop_nulls().explode()
    texts = subsets.sample(TRAIN + VALIDATION, seed=0, shuffle=True).list.tail(LSTM.max_tokens - 1)
    random = np.random.default_rng(0)
    labels = random.integers(2, size=len(texts))
    moods = np.where(random.random(len(texts)) < 0.8, labels, 1 - labels)
    planted = texts.to_list()
    for words, mood in zip(planted, moods, strict=True):
        words.insert(random.integers(len(words)), ("plantedbad", "plantedgood")[mood])
    return pl.Series(planted), labels


def clocks() -> np.ndarray:
    return np.array([time.perf_counter(), time.process_time()])


def train(way: str, texts: pl.Series, labels: np.ndarray) -> tuple[np.ndarray, float]:
    """Elapsed and CPU seconds, with tracing and validation, and the best validation loss."""
    if way != OURS:
        os.environ |= {"TF_NUM_INTRAOP_THREADS": "0", "TF_ENABLE_ONEDNN_OPTS": "1"}
    from tweetstock_dagster.models import text_network
    from tweetstock_dagster.models.backend import keras, tf

    words = encoding.vocabulary(texts[:TRAIN], LSTM.vocabulary)
    seen, unseen = Sequences.encode(texts[:TRAIN], words), Sequences.encode(texts[TRAIN:], words)
    embedding, _ = vectors.initial(seen, words, LSTM.dimensions, None, 0)
    model = text_network.build(embedding.shape, "lstm", LSTM.units, 1, False, LSTM.dropout, 0)
    model.layers[0].set_weights([embedding])
    random = np.random.default_rng(0)
    checks = list(unseen.epoch(labels[TRAIN:], 64, random))

    started = clocks()
    if way == OURS:
        network, truth = text_network.fast(model), np.concatenate([y for _, y in checks])
        best = network.train(
            lambda: seen.epoch(labels, LSTM.batch_size, random),
            lambda: log_loss(truth, network.predict(ids for ids, _ in checks)),
            "binary_crossentropy",
            LSTM.learning_rate,
            EPOCHS,
            EPOCHS,
        )
        return clocks() - started, best.loss

    signature = tf.TensorSpec((None, None), tf.int32), tf.TensorSpec((None,), tf.int64)
    validation = tf.data.Dataset.from_generator(lambda: checks, output_signature=signature)
    if way == PADDED:
        padded = seen.padded(np.arange(TRAIN))
        data: dict[str, object] = {"x": padded, "y": labels[:TRAIN], "batch_size": LSTM.batch_size}
    else:
        batches = tf.data.Dataset.from_generator(
            lambda: seen.epoch(labels, LSTM.batch_size, random), output_signature=signature
        )
        data = {
            "x": batches.repeat(),
            "steps_per_epoch": TRAIN // LSTM.batch_size,
            "shuffle": False,
        }
    model.compile(keras.optimizers.Adam(LSTM.learning_rate), "binary_crossentropy")
    history = model.fit(
        **data, epochs=EPOCHS, validation_data=validation, validation_steps=len(checks), verbose=0
    )
    return clocks() - started, min(history.history["val_loss"])


def main() -> None:
    texts, labels = planted_subsets(Path(sys.argv[1] if len(sys.argv) > 1 else "../shared"))
    lengths = texts[:TRAIN].list.len().to_numpy()
    print(
        f"{TRAIN:,} subsets of {lengths.mean():.0f} tokens on average, at most {lengths.max()}.\n"
    )
    with ProcessPoolExecutor(
        1, multiprocessing.get_context("spawn"), max_tasks_per_child=1
    ) as pool:
        runs = {w: pool.submit(train, w, texts, labels).result() for w in (OURS, PADDED, BUCKETED)}
    (ours, _), _ = runs[OURS]
    print_markdown(
        ["Training", "Seconds", "CPU seconds", "Validation loss", "Times as long"],
        (
            [way, f"{seconds:.1f}", f"{cpu:.1f}", f"{loss:.3f}", f"{seconds / ours:.1f}"]
            for way, ((seconds, cpu), loss) in runs.items()
        ),
    )


if __name__ == "__main__":
    main()
