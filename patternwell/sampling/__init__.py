"""Exact two-step pattern sampling with coupling from the past."""
