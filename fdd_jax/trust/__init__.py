"""How far to trust a model on the target, and which items to label."""
