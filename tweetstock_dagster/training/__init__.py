"""Training sets, folds and fits."""
