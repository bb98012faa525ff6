"""Fits and their models: validation, prediction, SQL and pictures."""
