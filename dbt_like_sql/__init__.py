"""SQL models: one SELECT a file, with `ref()` and `source()`."""
