"""The rules in force, and how they change."""
