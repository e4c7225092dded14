"""What each method adds to the source loss."""
