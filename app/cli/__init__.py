"""The `patternwell` command and its output on a terminal."""
