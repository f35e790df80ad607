"""The estimators of both papers, and the registry that builds them."""
