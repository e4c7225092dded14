"""gapBoost and its weighted linear learner, for a target with a few labels."""
