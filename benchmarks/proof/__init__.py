"""Red builds with known causes, made in real released packages, and a scorer of what tailplane proves of them."""
