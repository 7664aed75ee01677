"""Finds a secret by its name: a variable, field, flag, header or parameter with a secret word in it."""

import re
import string
from collections.abc import Iterator
from enum import Enum
from functools import lru_cache
from typing import NamedTuple

from tailplane.logs.secrets.values import JUDGED_BYTES, Look, Span, is_identifier, look_of

# Each branch starts with a different literal, which lets `re` skip to the next candidate.
_STEMS = (
    r"s(?:ecret|ession|alt)|token|p(?:ass|wd|sw)|key|cred|auth|bearer|jwt|hmac"
    r"|_(?:pat|pw|sk)|-p(?:at|w)|\.(?:pat|pw|login)"
)
_NAME_END = r"""\\?["']?\]?"""
_NAME_HINT = (
    r"(?:(?i:secrets?|tokens?|pass(?:word|wd|phrase|code)s?|[\w-]pass|pwd|psw|keys?|cred(?:ential)?s?|auth(?:orization)?"
    r"|bearer|session(?:id)?|jwt|salt|hmac|[._-]pat|[._-]pw|_sk|\.login)(?:[A-Z0-9_.-][\w.-]*)?|(?i:pass)[_-][\w.-]*)"
)
HINT = (
    rf"{_NAME_HINT}(?:{_NAME_END}[ \t]*[:=]|>[^\s<]|(?:\([\"']|[\"'],? ?(?:value=)?[\"'])\S"
    r"""|[ \t]*[\t|][ \t]*\S|  +\S| (?:is |was |to )?["']?[^\s"']*(?:[A-Za-z]\d+[A-Za-z]|[a-z][A-Z]))"""
    rf"""|(?i:pass)(?:=|["']|: \S*\d\S*$)|-(?i:[a-z]*pass(?:word|wd|phrase)?|secret|token) \S|ParameterValue="""
    rf"""|(?:variable=|set-output name=|set-env name=|(?:ENV|setx|setenv) )[\w.-]*{_NAME_HINT}"""
    rf"""|(?i:name)["']?: ["']?[\w.-]*{_NAME_HINT}["']?,?\r?$"""
)
"""An RE2 expression that matches the lines in which `named_spans` is worth trying."""


class Kind(Enum):
    PASSWORD = "a person may have chosen it, so even a plain word is one"
    TOKEN = "a machine made it"
    DOUBTFUL = "the name is as often that of something harmless"


class Name(NamedTuple):
    written: bytes
    kind: Kind
    is_compound: bool
    is_shouted: bool


def _words(listed: str) -> frozenset[str]:
    return frozenset(listed.split())


_WORD = re.compile(rb"[A-Z]+(?![a-z])|[A-Z]?[a-z]+")
_PASSWORD = re.compile(r"\w*pass(?:word|wd|phrase|code)s?|pwd?|psw|\w*(?<!by)(?<!com)(?<!sur)(?<!ask)pass|\w*secret")
_TOKEN = re.compile(r"\w*(?:token|credentials?|creds)|(?:api|access|secret|private|master|license|auth|app)key")
_DOUBTFUL = re.compile(r"secrets|tokens|keys?|\w*auth|authorization|bearer|session(?:id)?|jwt|salt|hmac|pat|sk|login")
_SECRET_KEYS = _words(
    "api access secret private account signing encryption license master auth app client storage deploy shared "
    "subscription unseal recovery service admin session ssh consumer application sas"
)
_HARMLESS_KEYS = _words(
    "cache restore sort primary public pub foreign partition idempotency hash host object project routing row unique "
    "package duplicate matched lookup gpg pgp fingerprint"
)
# After a secret word these say that the value is about the secret, as in `PASSWORD_FILE`.
_ABOUT = _words(
    "file files filename path dir url uri endpoint host name names id ids type kind length len count size ttl expiry "
    "expires expiration timeout limit env var arn ref version policy helper provider store format header field mode "
    "enabled required stdin fd prompt error exception test tests spec source method algorithm usr user username "
    "prefix suffix pattern regex index backend manager strategy encoder hasher encryption authentication reset"
)
_FILE = re.compile(rb"\.(?:py|rs|go|[jt]sx?|java|kt|rb|php|cs|c|cc|cpp|h|sh|ya?ml|json|txt|md|xml|html|jar|pom)\Z")

_STEM_TO_NAME_END = re.compile(rb"(?:%b)[\w.-]*+" % _STEMS.encode())
_NAME_CHARACTERS = (string.ascii_letters + string.digits + "_.-").encode()
_LONGEST_NAME = 120
_JOINT = re.compile(
    rb"""(?P<field>(?:["']?,? ?|["']?,?\r?\n[^\n]{0,80}?)["']?(?:Parameter)?[Vv]alue["']?(?:=|: ?))"""
    rb"""|(?P<directive>::|(?:;[\w=;]{0,60})?\](?![ \t]*[:=]))"""
    rb"""|(?P<block>: *[|>]-?\r?\n[ \t]+)"""
    rb"""|%b(?:(?P<equals>=(?![=>~]))|(?P<spaced>[ \t]*+(?:=>|:=|=(?![=~]))[ \t]*+)|(?P<colon>[ \t]*+:(?!:)[ \t]*+))"""
    rb"""|(?P<compared>["']?\]? [=!]==? )"""
    rb"""|(?P<element>>)|(?P<call>(?:\(|["'], ?)(?=["']))"""
    rb"""|(?P<column>[ \t]++\|[ \t]++|[ \t]{2,}+|\t)|(?P<space> (?:is |was |to )?)""" % _NAME_END.encode()
)
_QUOTED = re.compile(rb"""[bruf]{0,2}(\\?["'])((?:(?!\1)(?:[^\\\n]|\\.))*+)\1""")
# Punctuation belongs to a value, unless it closes a quotation or an element, or leads to the next setting.
_BARE = re.compile(
    rb"""(?:(?!\\[nr"']|</|["'`](?:[\s,;:)\]}>]|\Z)"""
    rb"""|[;&,](?:[A-Z][a-z]+ )?(?:[A-Z]?[a-z_.-]+|[A-Z_]+){1,4}+=(?!=))\S)++"""
)
_CLOSERS = {ord(")"): b"(", ord("]"): b"[", ord("}"): b"{", ord(">"): b"<"}
# A dump gives each setting a line of its own, after at most a diff's sign or a wrapper's prefix.
_LINE_START = re.compile(rb"""(?:#\d+ [\d.]+ |[\w.-]+ +\| )?[ \t+|>-]*["']?""")
_LINE_END = re.compile(rb"[ \t\r|]*+(?:\n|\Z)")
_MORE_FLAGS = re.compile(rb" +[-|&;\\]")


def named_spans(text: bytes) -> Iterator[Span]:
    at, lowered = 0, text.lower()
    while found := _STEM_TO_NAME_END.search(lowered, at):
        at = found.end()
        lead = text[max(0, at - _LONGEST_NAME) : at]
        name = _read_name(lead[len(lead.rstrip(_NAME_CHARACTERS)) :])
        if name and (joint := _JOINT.match(text, at)) and (span := _secret_after(text, name, joint)):
            yield span
            at = span[1]


@lru_cache(maxsize=4096)
def _read_name(written: bytes) -> Name | None:
    words = [word.decode().lower() for word in _WORD.findall(written)]
    if _FILE.search(written) or not words or (words[0] == "test" and not written.isupper() and len(words) > 2):
        return None
    for index in reversed(range(len(words))):
        if kind := _kind_of(words[index], words[index - 1] if index else ""):
            after = words[index + 1 :]
            if _ABOUT.intersection(after) and (words[index], *after) != ("secret", "id"):
                if kind == Kind.DOUBTFUL and words[index] != "session":
                    continue
                kind = Kind.DOUBTFUL
            elif after and kind == Kind.PASSWORD and not written.isupper():
                kind = Kind.TOKEN
            return Name(written, kind, len(words) > 1 or written.startswith((b"-", b"_")), written.isupper())
    return None


def _kind_of(word: str, before: str) -> Kind | None:
    if word == "key" and before in _SECRET_KEYS:
        return Kind.TOKEN
    if word in ("key", "keys") and before in _HARMLESS_KEYS:
        return None
    if _PASSWORD.fullmatch(word):
        return Kind.PASSWORD
    if _TOKEN.fullmatch(word):
        return Kind.TOKEN
    return Kind.DOUBTFUL if _DOUBTFUL.fullmatch(word) else None


def _secret_after(text: bytes, name: Name, joint: re.Match[bytes]) -> Span | None:
    start = joint.end()
    if quoted := _QUOTED.match(text, start, start + 64 * JUDGED_BYTES):
        (start, end), after = quoted.span(2), quoted.end()
    else:
        start += text[start : start + 1] in (b'"', b"'")
        end = after = _bare_end(text, start, start + JUDGED_BYTES)
    value = text[start:end]
    if (look := look_of(value, in_code=not (name.is_shouted and (joint["equals"] or joint["field"])))) == Look.HARMLESS:
        return None
    name_start = joint.start() - len(name.written)
    before = text[max(0, name_start - _LONGEST_NAME) : name_start].rpartition(b"\n")[2]
    if joint[0] == b":" and (b":" in value or before.endswith(b":")):
        return None  # One of a package's coordinates.
    if joint["compared"] and not (quoted and look == Look.RANDOM):
        return None
    if joint["directive"] and not before.endswith((b"variable=", b" name=")):
        return None  # Only a CI runner's commands join a name to its value so.
    if joint["element"] and not (before.endswith((b"<", b":")) and text.startswith(b"</", after)):
        return None
    is_declared = joint[0] == b" " and before.endswith((b"ENV ", b"setx ", b"setenv "))
    joined_by = "field" if is_declared or joint["directive"] else joint.lastgroup
    ends_line = bool(_LINE_END.match(text, after + bool(quoted and text[after : after + 1] == b",")))
    place = _Place(
        "spaced" if joint["equals"] and not before.strip() and before and not name.is_shouted else joined_by,
        before,
        bool(quoted),
        ends_line or bool(_MORE_FLAGS.match(text, after)),
        ends_line and bool(_LINE_START.fullmatch(before)),
    )
    if not (_is_random_secret(name, place, value) if look == Look.RANDOM else _is_chosen(name, place, value, look)):
        return None
    return start, end if quoted or end - start < JUDGED_BYTES - 8 else _bare_end(text, start, len(text))


class _Place(NamedTuple):
    """Where a name and its value stand."""

    joint: str | None
    before: bytes
    is_quoted: bool
    ends_phrase: bool
    is_own_line: bool


def _is_random_secret(name: Name, place: _Place, value: bytes) -> bool:
    """A random value is a secret, unless neither its name nor its form tells it from a hash or an id."""
    written = name.written.lower()
    if written == b"pass" and place.joint != "equals" and not place.is_quoted and name.written.isupper():
        return False
    if b" " in value and place.joint in ("space", "call"):
        return False
    if name.kind != Kind.DOUBTFUL:
        return not (place.joint in ("space", "call") and len(value) < 12)
    if place.before.endswith((b"?", b"&")) or (name.is_shouted and written.endswith((b"_key", b"_auth", b"_pat"))):
        return len(value) >= 16
    if len(value) < 16 or is_identifier(value) or b"cache" in place.before.lower():
        return False
    # A cache's key is words, then a hash.
    return name.is_compound or not re.match(rb"[A-Za-z][a-z0-9.]{0,11}[-_][A-Za-z][a-z0-9.]*[-_]", value)


def _is_chosen(name: Name, place: _Place, value: bytes, look: Look) -> bool:
    """Whether a value that is not random stands where only a secret would."""
    written, joint = name.written.lower(), place.joint
    is_password = name.kind == Kind.PASSWORD
    is_variable = name.is_shouted and joint in ("equals", "field")
    if name.kind == Kind.DOUBTFUL or (value.isdigit() and not is_password) or (b" " in value and not is_variable):
        return False
    if written in (b"pass", b"pwd", b"pw", b"secret", b"token") and joint != "equals" and not place.is_quoted:
        # Alone, these are as often a test's result, a folder, a stored secret's name or a parser's word.
        return look == Look.MIXED and place.is_own_line and written != b"pass" and len(value) >= 8 and joint != "space"
    if written == b"--secret" and look == Look.WORD:
        return False
    if is_variable:
        return len(value) >= (4 if is_password else 6)
    if joint == "space":
        is_flag = name.written.startswith(b"-") and not value.startswith(b"-")
        return is_flag and len(value) >= 6 and (look == Look.MIXED or (is_password and place.ends_phrase))
    if joint in ("call", "column"):
        return is_password and len(value) >= 6 and (look == Look.MIXED or (name.is_shouted and place.is_own_line))
    if joint == "spaced" and not place.is_quoted:
        return look == Look.MIXED and len(value) >= 7 and not re.fullmatch(rb"[a-z0-9]*_\w+", value)
    if look == Look.MIXED:
        return len(value) >= (4 if is_password else 8) and (place.is_quoted or place.ends_phrase or joint != "colon")
    is_setting = place.before.endswith((b";", b"?", b"&")) or name.written.startswith(b"-")
    if place.is_own_line or joint in ("element", "field", "block") or (is_setting and joint == "equals"):
        return is_password and (len(value) >= 4 or b"passw" in written)
    return place.is_quoted and b"passw" in written and len(value) >= 8


def _bare_end(text: bytes, start: int, limit: int) -> int:
    found = _BARE.match(text, start, limit)
    end = found.end() if found else start
    while end > start and (
        text[end - 1] in b",;."
        or (
            text[end - 1] in _CLOSERS
            and _CLOSERS[text[end - 1]] not in text[start : start + JUDGED_BYTES][: end - start]
        )
    ):
        end -= 1
    return end
