"""From posts to daily sentiment."""
