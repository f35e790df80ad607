"""The stages that fill the lake, and the planner that says which are out of date."""
