"""Pattern languages, and sets of patterns with their measures."""
