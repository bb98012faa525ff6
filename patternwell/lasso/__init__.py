"""Certified LASSO paths over all patterns, by safe pattern pruning."""
