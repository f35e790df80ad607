"""Sessions and listings."""
