"""The packages that a tree declares, and an environment that satisfies them."""
