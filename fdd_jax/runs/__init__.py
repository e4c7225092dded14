"""The run folder: training into it, and everything that reads it."""
