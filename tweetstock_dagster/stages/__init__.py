"""One module for each stage, with its contract, checks and compute. Folders are the UI's groups."""
