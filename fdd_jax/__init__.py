"""Domain adaptation in JAX."""
