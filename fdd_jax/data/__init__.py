"""Readers, benchmark sets, sampling and augmentation."""
