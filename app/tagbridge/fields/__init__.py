"""How metadata is read: its keys and values, numbers, dates and filters. No SQL or arrays."""
