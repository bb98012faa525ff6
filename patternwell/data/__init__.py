"""Datasets and the readers that make them."""
