"""The training loop of every network: Adam, and early stopping.

Keras's `fit` would update all four million embedding weights after each batch of eight.
"""

from collections.abc import Callable, Iterable
from dataclasses import dataclass
from functools import partial
from typing import Any

import numpy as np

from tweetstock_dagster.models.backend import keras, tf

BETA_1, BETA_2, EPSILON = 0.9, 0.999, 1e-7


@dataclass(frozen=True)
class Best:
    """The epoch with the lowest validation loss."""

    epoch: int
    loss: float
    weights: list[np.ndarray]


class Network:
    """A Keras model with one output, run through `forward(inputs, training)`."""

    def __init__(self, model: keras.Model, forward: Callable[..., Any] | None = None) -> None:
        self.model = model
        self._forward = forward or model
        self._inputs = tf.TensorSpec(model.input_shape, model.inputs[0].dtype)
        self._predict = _compile(lambda inputs: self._forward(inputs, training=False), self._inputs)

    def predict(self, batches: Iterable[np.ndarray]) -> np.ndarray:
        return np.concatenate(
            [self._predict(batch).numpy()[:, 0] for batch in batches], dtype=float
        )

    def train(
        self,
        batches: Callable[[], Iterable[tuple[np.ndarray, np.ndarray]]],
        validation_loss: Callable[[], float],
        loss: str,
        learning_rate: float,
        max_epochs: int,
        patience: int,
    ) -> Best:
        step = self._step(keras.losses.get(loss), learning_rate)
        best = None
        for epoch in range(1, max_epochs + 1):
            for inputs, targets in batches():
                step(inputs, targets.astype(np.float32))
            score = validation_loss()
            if best is None or score < best.loss:
                best = Best(epoch, score, self.model.get_weights())
            elif epoch - best.epoch >= patience:
                break
        assert best is not None
        return best

    def _step(self, loss: Callable[..., Any], learning_rate: float) -> Callable[..., Any]:
        weights = [variable.value for variable in self.model.trainable_variables]
        moments = [(tf.Variable(tf.zeros_like(w)), tf.Variable(tf.zeros_like(w))) for w in weights]
        steps = tf.Variable(0.0)

        def step(inputs: Any, targets: Any) -> None:
            with tf.GradientTape() as tape:
                error = tf.reduce_mean(loss(targets[:, None], self._forward(inputs, training=True)))
            count = steps.assign_add(1.0)
            rate = learning_rate * tf.sqrt(1 - BETA_2**count) / (1 - BETA_1**count)
            gradients = tape.gradient(error, weights)
            for weight, (mean, square), gradient in zip(weights, moments, gradients, strict=True):
                update = _adam_on_rows if isinstance(gradient, tf.IndexedSlices) else _adam
                update(weight, mean, square, gradient, rate)

        return _compile(step, self._inputs, tf.TensorSpec([None]))


def _adam(weight: Any, mean: Any, square: Any, gradient: Any, rate: Any) -> None:
    # With powers of 0 the fused kernel leaves the bias correction to `rate`.
    tf.raw_ops.ResourceApplyAdam(
        var=weight.handle,
        m=mean.handle,
        v=square.handle,
        grad=gradient,
        lr=rate,
        beta1=BETA_1,
        beta2=BETA_2,
        epsilon=EPSILON,
        beta1_power=0.0,
        beta2_power=0.0,
    )


def _adam_on_rows(weight: Any, mean: Any, square: Any, gradient: Any, rate: Any) -> None:
    """Adam on only the embedding rows in the batch, each of which must appear once."""
    rows, values = gradient.indices, gradient.values
    new_mean = BETA_1 * tf.gather(mean, rows) + (1 - BETA_1) * values
    new_square = BETA_2 * tf.gather(square, rows) + (1 - BETA_2) * tf.square(values)
    mean.scatter_update(tf.IndexedSlices(new_mean, rows))
    square.scatter_update(tf.IndexedSlices(new_square, rows))
    weight.scatter_sub(tf.IndexedSlices(rate * new_mean / (tf.sqrt(new_square) + EPSILON), rows))


def _compile(function: Callable[..., Any], *signature: Any) -> Callable[..., Any]:
    """A graph that runs on the caller's thread: handing tiny operations to a pool costs more.

    It is traced here, so that no call has to look for the graph that fits its arguments.
    """
    on_this_thread = partial(tf.experimental.function_executor_type, "SINGLE_THREADED_EXECUTOR")
    with on_this_thread():
        graph = tf.function(function, autograph=False).get_concrete_function(*signature)

    def call(*arguments: Any) -> Any:
        with on_this_thread():
            return graph(*arguments)

    return call
