"""The queries that `today`, the explorer and the report share, over a DuckDB connection."""
