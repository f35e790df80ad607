"""What the lake has taken in: staging files, listing them, merging and undoing."""
