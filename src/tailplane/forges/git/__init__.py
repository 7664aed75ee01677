"""A forge's repositories, reached with git or as archives."""
