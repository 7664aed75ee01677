"""The packages that are installed, locked and declared, and copies of an environment with other versions."""
