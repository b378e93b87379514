"""Answering searches, completing tags and explaining words."""
