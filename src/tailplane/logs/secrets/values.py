"""Judges a value alone: whether it is a placeholder, a word, or characters that no person chose."""

import re
from collections.abc import Iterator
from enum import IntEnum
from itertools import pairwise

Span = tuple[int, int]


class Look(IntEnum):
    """How much a value looks like a secret. The surer its place, the less it needs to."""

    HARMLESS = 0
    """A placeholder, code, a path, a version, or a remark such as "expired"."""
    WORD = 1
    MIXED = 2
    """Words with digits or punctuation, as people make passwords."""
    RANDOM = 3


# The letters that follow each letter in English words and in programs' names.
_FOLLOWERS = (
    "a:bcdfgiklmnprstuvwxy b:aeijlorstuy c:acehiklorstuy d:adeilorsuy e:abcdefgilmnpqrstuvwxy f:aefilortuy "
    "g:aeghilnorsu h:aeiortu i:abcdefglmnoprstvxz j:aeosu k:aeis l:adefilostuy m:abeilmopsu n:acdefgiklnostuvy "
    "o:abcdfgiklmnoprstuvw p:aehiloprstuy q:u r:acdegiklmnorstuvy s:acehiklopstuy t:acehilmoprstuy "
    "u:abcdefgilmnprst v:aeio w:aehinors x:aceipt y:elmnpst z:aeio"
)
_COMMON_PAIRS = frozenset((ord(row[0]), ord(letter)) for row in _FOLLOWERS.split() for letter in row[2:])
_A, _Z, _LOWER = ord("A"), ord("Z"), 0x20
_SHORTEST_RANDOM = 10
_SHORTEST_UNEXPLAINED = 16
# Random characters give about 0.8, and names in camel case about 0.25.
_UNEVEN, _ROUGH, _VERY_ROUGH = 0.3, 0.48, 0.58
# The start of a value says enough, and judging more would make a hostile line slow.
JUDGED_BYTES = 256

_RUN = re.compile(rb"[A-Za-z0-9]+")
_HEX = re.compile(rb"(?:0x)?(?:[0-9a-f]+|[0-9A-F]+)")
_UUID = re.compile(rb"(?i)[0-9a-f]{8}(?:-[0-9a-f]{4}){3}-[0-9a-f]{12}")
_ERROR_CODE = re.compile(rb"[A-Z][A-Z_-]*\d+")
_PLACEHOLDER = re.compile(
    rb"[*.#_=-]|[*xX.#_=-]{2,}|.*(?:\[redacted\]|\*\*\*).*|\$\{.*|\$\(.*|\{\{.*|%\(.*"
    rb"|[#%]?\{[\w.:\[\]\"' ]*\}|\[[A-Za-z _]+\]"
    rb"|\$(?:[A-Z_][A-Z0-9_]*|\d|env:\w+)(?:\W.*)?|%\w+%|<[A-Za-z _:-]+>|(?i:true|false|null|none|nil|undefined)"
)
_TEMPLATE = re.compile(rb"[$%<{\[(`].*|.*(?:\$\{|\{\{|\$\(|\{\w+\}).*|/\^.*|\w{1,4}[),;].*[(){}=].*")
_CODE = re.compile(rb"[&*!@:]?[A-Za-z_]\w*+(?:(?:(?:\??\.|::|->)[A-Za-z_]\w*+)++[!?]?|(?:(?:\.|::)\w++)*+!?[(\[<{].*)")
_STRAY_MARK = re.compile(rb"[^)\]}>]*[(\[{<][^)\]}>]{6,}\Z|[$%](?![a-z_]+(?:[A-Z][a-z]{2,})*\b)\w{8}")
_PLACE = re.compile(rb"[a-z+]+://.*|arn:.*|(?:[.~]{0,2}/|[A-Z]:\\)[\w./\\@~-]*|[\w.-]+(?:/[\w.@-]+){2,}")
_VERSION = re.compile(rb"[=~^v<>]*\d+\.\d+\b.*|\d{4}-\d\d-\d\d.*|\d+(?:[mn]?s|[mhd])")
_REMARK = re.compile(
    rb"(?i:(?:str|string|bytes|text|int|number|bool(?:ean)?|object|unknown|any|required|optional|missing|invalid"
    rb"|incorrect|empty|expired|unset|hidden|masked|redacted|(?:en|dis)abled|read|write|failed|passed|skipped|error"
    rb"|revoked|denied|rejected|refused|accepted|present|absent|valid|wrong|unauthori[sz]ed|forbidden|inherit|include"
    rb"|omit|default|actions|yes|no|on|off|ok|set|not|[a-z_]*passw(?:or)?d)[.!]?)"
    rb"|(?:[A-Z][a-z]+){2,}|[a-z]+(?:[A-Z][a-z]+)+|[A-Z_]+|.*:"
)
_VARIABLE = re.compile(rb"(?i)(?=.*(?:token|secret|passw|key))[a-z_]++(?:\d|\d++(?=[a-z_]))?[a-z_]*+")
_WORDS = re.compile(rb"[-_./:@~*!?= ]*+(?>(?:[A-Z]?[a-z]+|[A-Z]+(?![a-z])|32|64|256|512|[0-9][_./])[-_./:!?, ]*)+|\d+")

_STRING = re.compile(rb"(?:[A-Za-z0-9+/-]|\\?_){%d,}+={0,2}" % _SHORTEST_UNEXPLAINED)
_PUBLIC_FORM = re.compile(
    rb"(?i:sha(?:1|256|384|512)-)|_+Z[NSKT\d]|AAAA[BCE]|/nix/store/"
    rb"|v\d+-(?:[a-z0-9]+-)+(?:[\w+/]|\\_){43}="  # A versioned cache key that ends in a checksum
)
_SAID_TO_BE_PUBLIC = re.compile(
    rb"(?i)(?:\bsha-?\d*|\bmd5|\bh1|hash|checksum|digest|integrity|fingerprint|etag|cache.*key|key.*cache"
    rb"|restore.keys?|mkdir -p)\W{0,4}\Z"
)
_HASH_WORD = re.compile(rb"(?i)md5|hash|sum\b|digest|etag|cache|commit|\bid\b")


def look_of(value: bytes, *, in_code: bool = True) -> Look:
    """Classify a value. Outside code, camel case, an unclosed bracket or a stray `$` may be part of a password."""
    value = value[:JUDGED_BYTES]
    if not value or _PLACEHOLDER.fullmatch(value) or _is_place(value):
        return Look.HARMLESS
    if _holds_random(value):
        return Look.RANDOM
    if not in_code and (
        _STRAY_MARK.match(value) or (value.isalpha() and not _VARIABLE.fullmatch(value) and _roughness(value) > _UNEVEN)
    ):
        return Look.MIXED
    if len(value) == JUDGED_BYTES and value.isalnum():
        return Look.MIXED  # No name or word is so long.
    if any(form.fullmatch(value) for form in (_TEMPLATE, _CODE, _VERSION, _REMARK, _VARIABLE)):
        return Look.HARMLESS
    return Look.WORD if _WORDS.fullmatch(value) else Look.MIXED


def is_given(value: bytes) -> bool:
    """Whether a value in a password's place is real, and not a placeholder."""
    return look_of(value) > Look.HARMLESS or not (_PLACEHOLDER.fullmatch(value) or _TEMPLATE.fullmatch(value))


def is_random(value: bytes) -> bool:
    return look_of(value) == Look.RANDOM


def is_identifier(value: bytes) -> bool:
    """Whether it could as well be a hash, an id or a cache key as a secret."""
    runs = _RUN.findall(value[:JUDGED_BYTES])
    return bool(_UUID.search(value)) or not any(_is_random_run(run) and not _HEX.fullmatch(run) for run in runs)


def unexplained_spans(text: bytes) -> Iterator[Span]:
    """Random strings that nothing shows to be a hash, a cache key, a public key or a compiler's symbol."""
    for found in _STRING.finditer(text):
        start, end = found.span()
        before = text[max(0, start - 80) : start].rpartition(b"\n")[2]
        if _PUBLIC_FORM.match(found[0]) or _SAID_TO_BE_PUBLIC.search(before):
            continue
        runs = list(_RUN.finditer(text, start, end))
        plain = b"".join(run[0] for run in runs if not _HEX.fullmatch(run[0]) and not _is_word(run[0]))
        if len(plain) >= _SHORTEST_UNEXPLAINED and _is_noise(plain, _VERY_ROUGH) and len(plain) * 2 > end - start:
            yield start, end
            continue
        for run in runs:
            if not _HEX.fullmatch(run[0]):
                if len(run[0]) >= _SHORTEST_UNEXPLAINED and _is_noise(run[0], _ROUGH):
                    yield run.span()
            # Many services' keys are 32 hexadecimal digits. Commits and digests are shorter or longer.
            elif len(run[0]) == 32 == end - start and not (_HASH_WORD.search(before) or text[end : end + 2] == b"  "):
                yield start, end


def _is_word(run: bytes) -> bool:
    return len(run) > 2 and run.isalpha() and run.islower()


def _is_place(value: bytes) -> bool:
    """Whether this is a path or an address. Base64 has slashes too, but no lower-case words between them."""
    if not _PLACE.fullmatch(value):
        return False
    return b":" in value[:12] or sum(map(_is_word, _RUN.findall(value))) > 1 or not _holds_random(value)


def _holds_random(value: bytes) -> bool:
    if _ERROR_CODE.fullmatch(value) and not _HEX.fullmatch(value) and len(value) < 20:
        return False
    runs = _RUN.findall(value)
    if _UUID.search(value) or any(map(_is_random_run, runs)):
        return True
    joined = b"".join(runs)
    return len(joined) >= _SHORTEST_RANDOM + 2 and _is_noise(joined, _VERY_ROUGH) and not _CODE.fullmatch(value)


def _is_random_run(run: bytes) -> bool:
    if _HEX.fullmatch(run):
        return len(run) >= 16
    return len(run) >= _SHORTEST_RANDOM and _roughness(run) >= (_ROUGH if len(run) >= 14 else _VERY_ROUGH)


def _is_noise(run: bytes, least: float) -> bool:
    """Whether a run looks random. One in a single case must be rougher, as `x8664pcwindowsmsvc` is only a name."""
    run = run[:JUDGED_BYTES]
    in_one_case = run.islower() or run.isupper()
    return _roughness(run) >= (least + 0.15 if in_one_case else least) and not run.isdigit()


def _roughness(run: bytes) -> float:
    """The share of neighbouring characters that words do not put together."""
    rough, pairs, in_both_cases = 0.0, 0, not run.isupper()
    for first, second in pairwise(run):
        digits = (first < _A) + (second < _A)
        if digits == 2:
            continue
        pairs += 1
        if digits or first > _Z >= second or (first | _LOWER, second | _LOWER) not in _COMMON_PAIRS:
            rough += 1
        elif in_both_cases and second <= _Z:
            rough += 0.5  # Two capitals, which may be an acronym.
    return rough / pairs if pairs else 0.0
