"""The Keras network that reads words, and a faster way to compute the same function."""

from functools import partial
from typing import Any

from tweetstock_dagster.models.backend import keras, tf
from tweetstock_dagster.models.trainer import Network

CELLS = {"lstm": keras.layers.LSTM, "rnn": keras.layers.SimpleRNN}


def seeded(cell: str, units: int, seed: int, **options: Any) -> keras.layers.RNN:
    """A recurrent layer with Keras's default initialisers, which are also Table 7's."""
    if cell == "rnn":
        options = {"dropout": 0.1, "recurrent_dropout": 0.02, **options}
    return CELLS[cell](
        units,
        kernel_initializer=keras.initializers.GlorotUniform(seed),
        recurrent_initializer=keras.initializers.Orthogonal(seed=seed),
        seed=seed,
        **options,
    )


def build(
    shape: tuple[int, ...],
    cell: str,
    units: int,
    layers: int,
    bidirectional: bool,
    dropout: float,
    seed: int,
) -> keras.Sequential:
    """Word ids, post-padded with 0, to a probability. `shape` is the embedding's."""
    recurrent = [seeded(cell, units, seed + n, return_sequences=True) for n in range(layers)]
    if bidirectional:
        recurrent = [keras.layers.Bidirectional(layer) for layer in recurrent]
    for layer in recurrent:
        for part in (layer, *_sides(layer)):
            # Keras 3.16 drops the mask after a recurrent layer unless told, and pooling needs it.
            part.supports_masking = True
    return keras.Sequential(
        [
            keras.Input((None,), dtype="int32"),
            keras.layers.Embedding(*shape, embeddings_initializer="zeros", mask_zero=True),
            *recurrent,
            keras.layers.GlobalAveragePooling1D(),
            keras.layers.Dropout(dropout, seed=seed),
            keras.layers.Dense(
                1, "sigmoid", kernel_initializer=keras.initializers.GlorotUniform(seed)
            ),
        ]
    )


def fast(model: keras.Sequential) -> Network:
    return Network(model, partial(forward, model))


def forward(model: keras.Sequential, ids: Any, training: bool) -> Any:
    """Equals `model(ids)`, but looks up and projects each distinct word of the batch once."""
    embedding, *recurrent, pooling, dropout, output = model.layers
    mask = ids > 0
    words, places = tf.unique(tf.reshape(ids, [-1]))
    rows = tf.gather(embedding.embeddings.value, words)
    for layer in recurrent:
        grid = tf.reshape(places, tf.shape(ids))
        states = tf.concat([_states(side, rows, grid, mask, training) for side in _sides(layer)], 2)
        rows, places = tf.reshape(states, [-1, states.shape[2]]), tf.range(tf.size(ids))
    return output(dropout(pooling(states, mask=mask), training=training))


def _sides(layer: keras.Layer) -> tuple[keras.layers.RNN, ...]:
    both = isinstance(layer, keras.layers.Bidirectional)
    return (layer.forward_layer, layer.backward_layer) if both else (layer,)


def _states(layer: keras.layers.RNN, rows: Any, grid: Any, mask: Any, training: bool) -> Any:
    """The layer's output at each step of `rows[grid]`. Post-padding cannot affect the words."""
    if not isinstance(layer, keras.layers.LSTM):
        return layer(_lookup(rows, grid), mask=mask, training=training)
    lengths = tf.math.count_nonzero(mask, axis=1)

    def in_reading_order(steps: Any) -> Any:
        return tf.reverse_sequence(steps, lengths, seq_axis=1) if layer.go_backwards else steps

    kernel, recurrent_kernel, bias = (tf.convert_to_tensor(w.value) for w in layer.cell.weights)
    inputs = _lookup(rows @ kernel + bias, tf.transpose(in_reading_order(grid)))
    return in_reading_order(tf.transpose(_recurrence(inputs, recurrent_kernel), (1, 0, 2)))


@tf.custom_gradient
def _lookup(rows: Any, grid: Any) -> Any:
    """`tf.gather`, with a dense gradient."""
    count = tf.shape(rows)[0]
    return tf.gather(rows, grid), lambda d: (tf.math.unsorted_segment_sum(d, grid, count), None)


@tf.custom_gradient
def _recurrence(inputs: Any, kernel: Any) -> Any:
    """The LSTM paper's equations 1 to 3, on projected inputs of shape (time, batch, 4 * units).

    The gradient is written out, so that all that does not depend on the next step leaves the loop.
    """
    units = kernel.shape[0]
    zeros = tf.zeros((tf.shape(inputs)[1], units))

    def activate(gates: Any) -> tuple[Any, ...]:
        i, f, _, o = tf.split(tf.sigmoid(gates), 4, axis=-1)
        return i, f, tf.tanh(gates[..., 2 * units : 3 * units]), o

    def advance(state: tuple[Any, ...], projected: Any) -> tuple[Any, ...]:
        hidden, cell, _ = state
        gates = projected + hidden @ kernel
        i, f, g, o = activate(gates)
        cell = f * cell + i * g
        return o * tf.tanh(cell), cell, gates

    hidden, cell, gates = tf.scan(advance, inputs, (zeros, zeros, tf.zeros_like(inputs[0])))

    def gradient(d_hidden: Any) -> tuple[Any, Any]:
        i, f, g, o = activate(gates)
        squashed, transposed = tf.tanh(cell), tf.transpose(kernel)
        last_hidden, last_cell = (tf.concat([zeros[None], s[:-1]], 0) for s in (hidden, cell))
        gate_slopes = tf.concat(
            [g * i * (1 - i), last_cell * f * (1 - f), i * (1 - g * g), squashed * o * (1 - o)], 2
        )

        def retreat(later: tuple[Any, Any], step: tuple[Any, ...]) -> tuple[Any, Any]:
            (d_gates, d_cell), (d_hidden, gate_slope, cell_slope, forget) = later, step
            d_hidden += d_gates @ transposed
            d_cell += d_hidden * cell_slope
            return tf.concat([d_cell, d_cell, d_cell, d_hidden], 1) * gate_slope, d_cell * forget

        steps = (d_hidden, gate_slopes, o * (1 - squashed * squashed), f)
        d_gates, _ = tf.scan(retreat, steps, (tf.zeros_like(inputs[0]), zeros), reverse=True)
        flat = tf.reshape(last_hidden, (-1, units)), tf.reshape(d_gates, (-1, 4 * units))
        return d_gates, tf.matmul(*flat, transpose_a=True)

    return hidden, gradient
