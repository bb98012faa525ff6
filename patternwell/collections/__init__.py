"""From many patterns to a short list: Sections 5 and 6 of the sampling paper."""
