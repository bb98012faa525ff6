"""Pydantic models shared by the library, the API, the queue and the command line."""
