"""The two papers' statistical models."""
