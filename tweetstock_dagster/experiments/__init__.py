"""Runs with settings and results of their own, and the count of all that was tried."""
