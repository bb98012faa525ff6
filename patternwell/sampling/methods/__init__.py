"""One module for each sampling method."""
