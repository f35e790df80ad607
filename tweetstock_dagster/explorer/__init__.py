"""The explorer: a read-only web app over `desk`'s queries, in the report's styles."""

HOST = "127.0.0.1"
# The variable in which `tweetstock ui` tells Dagster's processes where the explorer is.
ADDRESS_VARIABLE = "TWEETSTOCK_EXPLORER"
