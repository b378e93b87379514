"""The HTTP interface."""

from tagbridge.api.app import create_app

__all__ = ["create_app"]
