"""The named benchmark sets."""
