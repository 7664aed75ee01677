"""Questions about flights, which change nothing."""
