"""Plans: the pattern space cut into cells, with a bound on the weight of each."""
