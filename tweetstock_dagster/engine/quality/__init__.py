"""Checks on tables before they are committed."""

# Slow to import, so it is named here and loaded when there are rows to check.
ENGINE = f"{__name__}.expectations"
