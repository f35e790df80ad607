"""The stages, one module for each area. Each declares `STAGES`."""
