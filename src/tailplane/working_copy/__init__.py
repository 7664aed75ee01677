"""A flight's own copy of a repository, which it may change."""

from tailplane.working_copy.tree import WorkingCopy

__all__ = ["WorkingCopy"]
