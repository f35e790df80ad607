"""A table's rows as posts, price bars and labels."""
