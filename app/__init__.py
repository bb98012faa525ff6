"""HTTP and the command line. The API process computes nothing and parses no upload."""
