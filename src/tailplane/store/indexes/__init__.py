"""Tables that follow the facts, so that a question need not read them all."""
