"""Checks on tables before they are committed."""
