"""Plans, computes, checks and commits any stage. It names no stage's table."""
