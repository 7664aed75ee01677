"""Identifiers, the words in them, and phrases. Tickets and source are cut up in the same way."""

import re
from functools import lru_cache

_SPACED = bytes(byte if byte > 127 or chr(byte).isalnum() or byte == ord("_") else 32 for byte in range(256))
_IDEOGRAPHS = "\u3040-\u30ff\u3400-\u9fff"
_WORD = re.compile(rf"[{_IDEOGRAPHS}]+|[A-Z]{{2,}}s?(?![a-z])|[A-Z]?[^\W\d_A-Z{_IDEOGRAPHS}]+")
_IDEOGRAPH = re.compile(f"[{_IDEOGRAPHS}]")
_ENDING = re.compile(r"(?<=...)(?:ations?|at(?:e[sd]?|ing|ors?)|ings?|ions?|ie[sd]|ers?|e[sd]?|(?<![su])s|y)$")
_PLAIN_WORD = re.compile(rb"[a-z\x80-\xff]{2,}")
COMMON = frozenset(
    """a about after all also am an and any are as at be because been but by can could did do does doesn don for
    from had has have here how i if in into is it its just like me my no not of on or our see should so some such
    than that the their them then there these they think this to was we were what when where which while who why
    will with would you your bug issue expected actual behavior behaviour reproduce steps description describe
    please thanks""".split()  # noqa: SIM905
)


def identifiers(text: bytes) -> list[bytes]:
    return text.translate(_SPACED).split()


@lru_cache(maxsize=1 << 17)
def stems(identifier: bytes) -> tuple[str, ...]:
    """The stems of an identifier's words. `parseHTTPHeaders` and `parse_http_header` give the same."""
    found: list[str] = []
    for word in _WORD.findall(identifier[:120].decode(errors="replace")):
        found += _stem(word)
    return tuple(found)


def stems_of(text: str) -> list[str]:
    return [stem for identifier in identifiers(text.encode(errors="replace")) for stem in stems(identifier)]


def phrases(line: bytes) -> list[bytes]:
    """Runs of three words, which survive the values that a message is formatted with."""
    words = _PLAIN_WORD.findall(line.lower())
    return list(map(b" ".join, zip(words, words[1:], words[2:], strict=False)))


@lru_cache(maxsize=1 << 16)
def _stem(word: str) -> tuple[str, ...]:
    if _IDEOGRAPH.match(word):
        return tuple(word[at : at + 2] for at in range(len(word) - 1))
    word = word.lower()
    if len(word) < 2 or word in COMMON:
        return ()
    stem = _ENDING.sub("", word)
    return (stem[:-1] if len(stem) > 3 and stem[-1] == stem[-2] else stem,)
