"""What was ingested, merged into one row per post and one per bar."""
