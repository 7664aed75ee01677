"""The source viewer: the whole text behind a citation."""
