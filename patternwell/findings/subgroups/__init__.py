"""Subgroups: groups of rows in which a class or a number stands out, with the whole search counted."""
