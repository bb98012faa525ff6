"""Every guess about a file. A module's `plan_…` function takes the plan so far and returns it more complete.

A plan is a `ReadSpec`, so it holds only what a user could have said. The readers follow it, and guess nothing.
"""
