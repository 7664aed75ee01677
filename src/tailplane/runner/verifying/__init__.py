"""The runner's own check that a change works."""
