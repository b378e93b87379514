"""Image features for the classical models."""
