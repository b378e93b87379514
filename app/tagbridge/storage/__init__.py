"""Stored files: originals, previews and trained models."""
