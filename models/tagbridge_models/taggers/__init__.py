"""The Tagger protocol and its implementations."""
