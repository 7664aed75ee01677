"""A step's command: what it was, whether it is safe to repeat, and how to narrow it."""
