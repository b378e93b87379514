"""What a server or worker does by itself: start-up and running jobs."""
