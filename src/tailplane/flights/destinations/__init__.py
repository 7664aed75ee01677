"""The destinations that the control plane lands itself."""
