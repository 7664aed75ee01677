"""A server's inputs, none of which is a local path."""
