"""The client of the HTTP API. It loads no numba, and polars only for data frames."""

from patternwell.client.client import Client
from patternwell.client.resource import Resource

__all__ = ["Client", "Resource"]
