"""Finds secrets in text: by their own shape, by the name or command beside them, or by how random they are."""
