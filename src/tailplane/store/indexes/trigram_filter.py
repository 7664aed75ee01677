"""A Bloom filter of a text's trigrams, as whole numbers that any database can test before it reads the text."""

from zlib import crc32

COLUMNS = tuple(f"sieve{n}" for n in range(8))
_BITS = 63


def sieve(text: str) -> dict[str, int]:
    """If a word is part of a text, the text's sieve has every bit of the word's."""
    bits = 0
    for word in set(text.encode(errors="replace").split()):
        for start in range(len(word) - 2):
            bits |= 1 << crc32(word[start : start + 3]) % (_BITS * len(COLUMNS))
    return {name: bits >> n * _BITS & (2**_BITS - 1) for n, name in enumerate(COLUMNS)}
