"""Findings that can be trusted: the chance that a list holds any false one is at most `alpha`."""
