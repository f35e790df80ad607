"""How much of each paper's score is leakage, and what the pipeline could have detected."""
