"""Work items: their names, and reading and writing them."""
