"""Database migrations. A released revision is never edited."""
