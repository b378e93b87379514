"""Import, export, backup and moving to a cluster."""
