"""Runs the experiments that `proof` plans, on throwaway copies."""
