"""What a flight is opened for, resolved and pinned: builds, changes, tickets and files."""
