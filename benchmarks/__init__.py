"""Every measured figure in the docs. Run each from the repository's root, with `python -m`."""
