"""Collections and their pictures: reading, editing and deleting them."""
