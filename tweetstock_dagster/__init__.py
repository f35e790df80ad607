"""Turn social posts into stock signals."""
