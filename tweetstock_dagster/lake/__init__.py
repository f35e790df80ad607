"""Table contracts, Delta reads and writes, the DuckDB warehouse and the SQL runner."""
