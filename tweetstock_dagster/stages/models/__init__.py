"""Training sets, fits and forecasts, and the model studies that run on request."""
