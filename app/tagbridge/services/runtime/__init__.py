"""What every service runs on: the context, loaded models and indexes, limits and jobs."""
