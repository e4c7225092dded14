"""Sweeps, tables and figures."""
