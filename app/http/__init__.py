"""The HTTP API and the dashboard. The API process computes nothing and parses no upload."""
