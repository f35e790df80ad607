"""Builds the shipped tables, by section 3.2 of the SSWN paper."""
