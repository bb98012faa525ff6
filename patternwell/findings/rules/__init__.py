"""The search for association rules. `search.py` tells how the parts fit."""
