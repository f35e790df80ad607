"""From tables to fits: the rows, the folds, walk-forward fitting, saved fits and tuning."""
