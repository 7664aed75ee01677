"""How large a log may be."""

from tailplane.facts.errors import BadInput

MAX_LOG_BYTES = 2_000_000_000
BLOCK_BYTES = 1 << 20


def too_large(name: str) -> BadInput:
    return BadInput(f"{name} is too large, with over 2 GB of text: pass only the failed job's log, or its last part.")
