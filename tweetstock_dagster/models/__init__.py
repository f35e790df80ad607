"""The estimators of both papers."""
