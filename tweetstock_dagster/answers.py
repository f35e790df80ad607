"""Checks what the user's estimator or scorer has returned."""

import numpy as np


def checked(answer: object, of: str, shape: tuple[int, ...], low: float, high: float) -> np.ndarray:
    """The answer as finite numbers of that shape, within those bounds."""
    if answer is None:
        raise ValueError(f"{of} returned None")
    values = np.asarray(answer, dtype=float)
    # One column holds the same as a row of values.
    if values.shape not in (shape, (*shape, 1)):
        raise ValueError(f"{of} returned the shape {values.shape}, and {shape} was due")
    if not np.isfinite(values).all():
        raise ValueError(f"{of} returned NaN, None or infinity")
    if (outside := values[(values < low) | (values > high)]).size:
        raise ValueError(f"{of} returned {outside[0]:g}, which is outside {low:g} to {high:g}")
    return values.reshape(shape)
