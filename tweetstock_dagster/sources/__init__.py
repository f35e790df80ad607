"""File formats, live APIs, downloads and the synthetic sample."""
