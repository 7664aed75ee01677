"""Fits the shipped weights, and scores them on public data."""
