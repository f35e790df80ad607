"""The lexicon, and each post's scores."""
