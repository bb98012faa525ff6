"""Drawing from a plan: step 1, step 2, and the rejection that follows them."""
