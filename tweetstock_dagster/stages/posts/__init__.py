"""Each post's words."""
