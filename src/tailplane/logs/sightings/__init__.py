"""What the readers of tools' formats work with: a page of lines, a report found on it, and its wording."""
