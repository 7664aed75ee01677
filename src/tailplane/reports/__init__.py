"""The words for a flight's record, written once for the terminal, Markdown and HTML. No I/O."""
