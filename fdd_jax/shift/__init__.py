"""Whether two domains differ, by how much, and whether it matters to a classifier."""
