"""The ways in from outside Python: HTTP and the command line."""
