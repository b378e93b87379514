"""The parts that rankers are built from, and what happens before and after ranking."""
