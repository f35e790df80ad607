import numpy as np
import polars as pl
import pytest
from hypothesis import given
from hypothesis import strategies as st

from tweetstock_dagster.models import encoding, text_network
from tweetstock_dagster.models.backend import keras, tf
from tweetstock_dagster.models.encoding import Sequences
from tweetstock_dagster.models.lstm import LSTMClassifier

IDS = np.array([[3, 4, 3, 9, 2], [5, 3, 0, 0, 0], [7, 0, 0, 0, 0]], np.int32)
LABELS = np.array([1, 0, 1], np.float32)


def model(cell="lstm", layers=1, bidirectional=False):
    built = text_network.build((10, 6), cell, 5, layers, bidirectional, dropout=0, seed=0)
    random = np.random.default_rng(0)
    built.set_weights([random.normal(0, 0.5, weight.shape) for weight in built.weights])
    return built


@pytest.mark.parametrize(
    "design", [("lstm", 1, False), ("lstm", 2, True), ("rnn", 1, False)], ids=str
)
def test_the_fast_path_has_keras_own_outputs_and_gradients(design):
    network = model(*design)

    def outputs_and_gradients(function):
        with tf.GradientTape() as tape:
            output = function(tf.constant(IDS), training=False)
        gradients = tape.gradient(output, [weight.value for weight in network.trainable_weights])
        return [tf.convert_to_tensor(value).numpy() for value in (output, *gradients)]

    fast = outputs_and_gradients(lambda ids, training: text_network.forward(network, ids, training))
    for ours, theirs in zip(fast, outputs_and_gradients(network), strict=True):
        np.testing.assert_allclose(ours, theirs, atol=1e-5)


@pytest.mark.slow
def test_training_steps_equal_keras_adam():
    # No word repeats: Keras squares each use's gradient apart, where Adam would add them first.
    ids = np.array([[3, 4, 6], [5, 9, 0], [7, 0, 0]], np.int32)
    ours, theirs = model(), model()
    text_network.fast(ours).train(
        lambda: [(ids, LABELS)] * 3, lambda: 0.0, "binary_crossentropy", 0.01, 1, 1
    )
    theirs.compile(keras.optimizers.Adam(0.01), "binary_crossentropy")
    for _ in range(3):
        theirs.train_on_batch(ids, LABELS)
    for left, right in zip(ours.get_weights(), theirs.get_weights(), strict=True):
        np.testing.assert_allclose(left, right, atol=1e-4)


def test_early_stopping_keeps_the_best_epoch():
    network, losses, seen = text_network.fast(model()), iter([0.9, 0.5, 0.6, 0.7, 0.1]), []

    def validate():
        seen.append(network.model.get_weights()[-1])
        return next(losses)

    best = network.train(lambda: [(IDS, LABELS)], validate, "binary_crossentropy", 0.01, 5, 2)
    assert (best.epoch, best.loss, len(seen)) == (2, 0.5, 4)
    assert best.weights[-1] == seen[1] != seen[3]


def test_a_forecast_pools_its_subsets_and_knows_only_training_words():
    early, late = [["up", "up"], ["down", "down"]], [["later", "later"]]
    rows = pl.DataFrame({"session": range(20), "subsets": [early] * 17 + [late] * 3})
    lstm = LSTMClassifier(units=4, dimensions=4, max_epochs=1).fit(rows, [1, 0, 0, 0] * 5)
    asked = pl.DataFrame({"subsets": [early[:1], early[1:], early, None]})
    first, second, both, silent = lstm.predict_proba(asked)[:, 1]
    assert lstm.words_ == ["down", "up"]
    assert first != second and both == pytest.approx((first + second) / 2)
    assert silent == 0.25


@given(st.lists(st.lists(st.sampled_from("abcd"), min_size=1), min_size=1), st.integers(1, 9))
def test_an_epoch_holds_each_text_once_post_padded(texts, size):
    sequences = Sequences.encode(pl.Series(texts), ["a", "b", "c"])
    ids = {"a": 2, "b": 3, "c": 4, "d": encoding.UNKNOWN}
    seen = []
    for batch, numbers in sequences.epoch(np.arange(len(texts)), size, np.random.default_rng(0)):
        for row, number in zip(batch.tolist(), numbers, strict=True):
            words = [ids[word] for word in texts[number]]
            assert row == words + [0] * (len(row) - len(words))
            seen.append(number)
    assert sorted(seen) == list(range(len(texts)))
