"""Requests and replies, shared by the API, the command line and the services."""
