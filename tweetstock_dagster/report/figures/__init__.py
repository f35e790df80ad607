"""The charts, each a function from small frames to an image's `data:` address."""
