"""From a saved log to clean, numbered lines."""
