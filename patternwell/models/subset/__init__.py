"""The search for the best few terms: add the one that helps most, revise the others, and refit all weights."""
