"""Walks through the tree of all patterns, pruned by the rule."""
