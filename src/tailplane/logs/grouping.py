"""Groups reports into entries, one for each thing that must be fixed."""

from collections import Counter
from collections.abc import Iterable, Iterator

from tailplane.logs.fingerprint import by_cause, stable
from tailplane.logs.sightings.page import compiled
from tailplane.logs.sightings.sighting import Sighting

Group = list[Sighting]

# Two tests may fail in the same words by chance, and a few rules are more use listed apart.
_LEAST_TESTS = 3
_LEAST_RULES = 4
_ANY_ASSERTIONS_WORDS = (
    r"(?i)<\w+>|\b(?:[\w.:]*(?:error|exception|failure)|assert\w*|expect\w*|received|actual|fail\w*|true|false|none|null"
    r"|nil|undefined|[01]|is|not|to(?:[A-Z]\w+)?|be|but|was|got|want|left|right|equal\w*|should|condition|object|truthy"
    r"|falsy|values?|strictly|deep(?:ly)?|tests?|time[d ]*out|exceeded|of|for|an?|in|the|where|explicit|panic)\b"
)
_RUST_STD = "Rust's standard library"
BROKEN_CODE = r"\b(?:F821|E999|E0602|no-undef)\b|(?i:syntax ?error|invalid.syntax|parsing error|undefined name)"
_MISSING_PACKAGE = (
    r"(?:[Cc]annot find module|[Cc]ould not find a declaration file for module|Can't resolve|Could not resolve"
    r"|stub for module named|stubs not installed for|no such module|unresolved import|can't find crate for"
    r"|(?:undeclared crate or module|unresolved module or unlinked crate)|no required module provides package"
    r"|type or namespace name|package(?= \S+ does not exist)) ['\"`]?([\w@./:-]+)"
)
# What each compiler goes on to say in a file whose import it could not find.
_AFTERMATH = (
    r"cannot find symbol|static import only from|does not override or implement|package [A-Z]\w* does not exist"
    r"|implicitly has (?:an? |type )'any|cannot find (?:derive macro|attribute|macro)|type or namespace name"
)
# A library's symbols begin with one word: `SSL_new`, `sqlite3_open`, `xmlFree`, `fmt::format`.
_UNDEFINED_SYMBOL = (
    r"(?:undefined reference to |undefined symbol: |(?=.*referenced from))\W?_*([A-Z]?[a-z\d]+|[A-Z\d]+)"
)
_TYPE_OF_VALUE = r"'[\w.]+'(?= object\b)"


def grouped(sightings: Iterable[Sighting]) -> list[Group]:
    """The sightings grouped into entries. Each starts with its widest cause, or with the missing package."""
    seen = list(sightings)
    causes = [group for firm in (True, False) for group in by_cause(each for each in seen if each.firm is firm)]
    causes.sort(key=lambda group: -_tests(group))
    families: dict[tuple[str, ...], list[Group]] = {}
    entries = []
    for group, family in zip(causes, _families(causes), strict=True):
        if family:
            families.setdefault((group[0].tool, *family), []).append(group)
        else:
            entries.append(group)
    for (_, kind, *_), groups in families.items():
        if kind == "package":
            groups.sort(key=lambda group: not _missing_package(group[0]))
        whole = [each for group in groups for each in group]
        is_one = {"test": _tests(whole) >= _LEAST_TESTS, "lint": len(groups) >= _LEAST_RULES}.get(kind, True)
        entries += [whole] if is_one else groups
    return entries


def other_rules(group: Group) -> int:
    """How many rules a linter's entry has besides that of its headline."""
    return len({each.rule for each in group if each.rule} - {group[0].rule})


def _families(causes: list[Group]) -> Iterator[tuple[str, ...]]:
    """For each cause, a key that it shares with the causes of the same fault, or an empty one."""
    missing_in: dict[tuple[str, str], str] = {}
    for each in sorted((each for group in causes for each in group if not each.test), key=lambda each: each.at):
        if package := _missing_package(each):
            missing_in.setdefault(_file_of(each), package)
    # Without its standard library, Rust knows no name at all.
    without_std = {tool for (tool, _), package in missing_in.items() if package == _RUST_STD}
    for group in causes:
        first = group[0]
        files = [_file_of(each) for each in group if each.locations]
        if not first.firm:
            yield ()
        elif first.test:
            yield _shared_assertion(group)
        elif first.category == "lint":
            yield () if compiled(BROKEN_CODE).search(f"{first.rule} {first.message}") else ("lint",)
        elif first.tool in without_std:
            yield "package", _RUST_STD
        elif files and all(file in missing_in for file in files) and compiled(_AFTERMATH).search(first.message):
            yield "package", missing_in[files[0]]
        elif package := _missing_package(first):
            yield "package", package
        elif first.header:
            yield "header", first.header
        elif first.tool == "ld" and (symbol := compiled(_UNDEFINED_SYMBOL).match(first.message)):
            yield "library", symbol[1]
        else:
            yield ()


def _missing_package(sighting: Sighting) -> str | None:
    if compiled(r"can't find crate for `(?:core|std)`").search(sighting.message):
        return _RUST_STD
    found = compiled(_MISSING_PACKAGE).search(sighting.message)
    return _package_of(found[1]) if found else None


def _file_of(sighting: Sighting) -> tuple[str, str]:
    return sighting.tool, next(iter(sighting.locations), "").rpartition(":")[0]


def _shared_assertion(group: Group) -> tuple[str, ...]:
    """The key of a failed assertion. `assert 64 == 2` is one fault anywhere; `assert False` only on one line."""
    message = Counter(stable(each.message) for each in group).most_common(1)[0][0]
    if compiled(r"\S+ at \S+:\S+").fullmatch(message):
        return ()  # Gradle gives only the exception's class and a place, which may be the assertion library's.
    place = next(iter(group[0].locations), "")
    if place and message.startswith(("TypeError", "AttributeError")):
        # One wrong line fails alike on whatever type of value each test hands it.
        message, types = compiled(_TYPE_OF_VALUE).subn("<type>", message)
        if types:
            return "test", message, place
    if compiled(r"\w").search(compiled(_ANY_ASSERTIONS_WORDS).sub("", message)):
        return "test", message
    return ("test", message, place) if compiled(r":\d+$").search(place) else ()


def _package_of(module: str) -> str:
    if module.startswith((".", "@/", "crate::", "super::", "self::")):
        return module  # The project's own.
    if "/" in module:
        depth = 2 if module.startswith("@") else 3 if "." in module.partition("/")[0] else 1
        return "/".join(module.split("/")[:depth])
    names = compiled(r"\.|::").split(module)
    return ".".join(names[: 3 if names[0] in ("org", "com", "io", "net", "javax", "jakarta") else 1])


def _tests(group: Group) -> int:
    return len({each.test for each in group if each.test})
