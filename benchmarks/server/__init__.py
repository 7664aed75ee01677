"""Times the server: its pages, streams and metrics."""
