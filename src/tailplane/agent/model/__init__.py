"""Asking a model: providers, requests, failures and what they cost."""
