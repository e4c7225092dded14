"""From data as it was read to the rows that a network trains on."""
