"""Chooses the one message that is put forward as the cause, and says how likely it is to be."""
