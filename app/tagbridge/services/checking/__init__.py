"""Verifies an installation: its database, its stored files and its models."""

from tagbridge.services.checking.findings import Findings, Problem
from tagbridge.services.checking.installation import check

__all__ = ["Findings", "Problem", "check"]
