"""Whether two error messages are one error, apart from what differs between runs."""

from tailplane.logs.fingerprint import stable
from tailplane.logs.sightings.page import WIDTH, compiled

_THROWN = r"(?:Uncaught )?((?:[\w$]+\.)*\w*(?:Error|Exception|Failure|Warning|Exit))(?: \[\w+\])?(?::(?: |$)|$)"
# In these a quoted word is a name from the code, and never a value that chance picked.
_NAMES_CODE = r"Import|ModuleNotFound|Attribute|Name|Reference|Syntax|Type|NoSuch|NoClassDef|ClassNotFound"
_VALUES = (
    r"(?<!\w)[bu]?'[^']*(?:'|$)",
    r"(?<![A-Za-z_])-?\d[\w.+-]*|\b(?:True|False|None|true|false|null|undefined|nil)\b",
)
_BRACKETED = r"\[[^\[\]]*\]|\{[^{}]*\}|<[^<>]*>|\([^()]*\)"
_EXPECTED = (
    # Rust, Node.js and C quote the assertion itself.
    r"(?:assertion failed: |evaluated to a falsy value: |Assertion [`'])(.+)",
    r"\bexpected .+? to (?:\w+ )*?(?:equal|be|eql|contain|include|match) (.+)",
    r"(?i)\b(?:want(?:ed)?|expected)(?: value)?(?::| (?=[-\d'\"<\[{]|true|false|nil)) ?"
    r"(.+?)(?:[,;]? \(?(?:but|got|received|actual|was)\b|$)",
)
# Nothing says which side of these is the expected one.
_SIDES = (r"\bleft: (.+?),? right: (.+)", r"(?:.*: )?(.+?) (?:[=!]==?|[<>]=?|(?:not )?in|is(?: not)?) (.+)")


def same_error(logged: str, seen: str, *, same_statement: bool = False) -> bool:
    """Whether two messages of one test are one error.

    Values may differ, since a flake's are random. What was expected may too, if the statement is known to be the same.
    """
    (kind, text), (other_kind, other) = _parts(logged), _parts(seen)
    if kind and other_kind and kind != other_kind:
        return False
    if agree(text, other):
        return True
    keeps_names = compiled(_NAMES_CODE).match(kind or other_kind) is not None
    if not same_statement and _expect_otherwise(text, other):
        return False
    return agree(_outline(text, keeps_names), _outline(other, keeps_names))


def steady(message: str) -> str:
    """A message without its places and temporary names. It ends in an ellipsis if it was cut."""
    text = compiled(r"(?<=[A-Za-z]):\d+(?::\d+)?").sub("", " ".join(message[:WIDTH].split()))
    return stable(compiled(r"(?<=\w)\.\.\.$").sub("…", text))


def _parts(message: str) -> tuple[str, str]:
    """An error's class, if it shows one, and the rest."""
    found = compiled(_THROWN).match(message)
    kind, text = (found[1].rpartition(".")[2], message[found.end() :]) if found else ("", message)
    return kind, steady(text)


def _expect_otherwise(one: str, other: str) -> bool:
    """Whether two messages differ in the value expected, or else on both sides of a comparison."""
    for pattern in (*_EXPECTED, *_SIDES):
        if (first := compiled(pattern).search(one)) and (second := compiled(pattern).search(other)):
            return not any(map(agree, first.groups(), second.groups()))
    return False


def _outline(text: str, keeps_names: bool) -> str:
    is_cut = text.endswith("…")
    for pattern in _VALUES[keeps_names:]:
        text = compiled(pattern).sub("_", text)
    # A call keeps its name, so that Jest's matchers stay apart.
    while not keeps_names and (shorter := compiled(_BRACKETED).sub("_", text)) != text:
        text = shorter
    return compiled(r"[\[{<(…].*|$").sub("…", text, count=1) if is_cut else text


def agree(one: str, other: str, remedy: str | None = None) -> bool:
    """Whether two texts are equal as far as both go."""
    # A summary loses its remedy only where that is a sentence of its own.
    if remedy and agree(one, other.removesuffix(steady(remedy)).rstrip()):
        return True
    return one == other or any(
        len(cut) > 1 and cut.endswith("…") and full.startswith(cut[:-1]) for cut, full in ((one, other), (other, one))
    )
