"""The signal study: each signal against each outcome, with no model in between."""
