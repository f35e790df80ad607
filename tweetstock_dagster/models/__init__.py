"""The estimators of both papers, and the registry that builds them."""

from tweetstock_dagster.lazy import submodules

__getattr__ = submodules(__name__)
